//! Imports go down the layers of this crate, and never up.

use std::{collections::HashMap, fs, path::Path};

use syn::{Item, UseTree, visit::Visit};

/// From the bottom. A module that is not listed is in the top layer, with the public API.
const LAYERS: [&[&str]; 7] = [
    &["util"],
    &["types", "host", "store"],
    &["history"],
    &["gate"],
    &["session"],
    &["model", "peer"],
    &["providers"],
];

fn layer(module: &str) -> usize {
    LAYERS.iter().position(|layer| layer.contains(&module)).unwrap_or(LAYERS.len())
}

/// The paths that a file names, outside its tests.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn of(file: &Path) -> Vec<Vec<String>> {
        let mut paths = Self::default();
        let items = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items;
        let is_test = |item: &&Item| matches!(item, Item::Mod(module) if module.ident == "tests");
        items.iter().filter(|item| !is_test(item)).for_each(|item| paths.visit_item(item));
        paths.0
    }

    fn add(&mut self, start: &[String], tree: &UseTree) {
        let then = |name: &syn::Ident| [start, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(it) => self.add(&then(&it.ident), &it.tree),
            UseTree::Name(it) => self.0.push(then(&it.ident)),
            UseTree::Rename(it) => self.0.push(then(&it.ident)),
            UseTree::Glob(_) => self.0.push(start.into()),
            UseTree::Group(it) => it.items.iter().for_each(|tree| self.add(start, tree)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add(&[], tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }
}

#[test]
fn imports_go_down() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // `crate::Name` counts as an import from the module that `lib.rs` re-exports it from.
    let exports = Paths::of(&source.join("lib.rs")).into_iter().filter(|path| path[0] == "crate");
    let homes: HashMap<_, _> =
        exports.map(|path| (path[path.len() - 1].clone(), path[1].clone())).collect();

    let (mut checked, mut upward) = (0, Vec::new());
    for file in glob::glob(source.join("**/*.rs").to_str().unwrap()).unwrap().map(Result::unwrap) {
        let module = file.strip_prefix(&source).unwrap().with_extension("");
        let module =
            Vec::from_iter(module.iter().map(|it| it.to_str().unwrap()).filter(|it| *it != "mod"));
        for path in Paths::of(&file) {
            let ups = path.iter().take_while(|name| *name == "super").count();
            // Where the path names a top-level module, if it goes through the crate's root.
            let at = if path[0] == "crate" {
                1
            } else if ups == module.len() {
                ups
            } else {
                continue;
            };
            let Some(name) = path.get(at) else { continue };
            let home = homes.get(name).unwrap_or(name);
            checked += 1;
            let is_sideways =
                [module[0], home] == ["model", "peer"] || [module[0], home] == ["peer", "model"];
            if is_sideways || layer(home) > layer(module[0]) {
                upward.push(format!("{} uses {}", module.join("::"), path.join("::")));
            }
        }
    }
    assert!(checked > 500, "only {checked} imports were found");
    assert_eq!(upward, [""; 0]);
}
