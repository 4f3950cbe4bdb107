//! Collecting into B-trees at a small size.

/// Like `collect`, which for a B-tree sorts first, and so links a sort into the wasm for each type.
pub(crate) fn gather<C: Default + Extend<T>, T>(items: impl IntoIterator<Item = T>) -> C {
    let mut collection = C::default();
    collection.extend(items);
    collection
}
