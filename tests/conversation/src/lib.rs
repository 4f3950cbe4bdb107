//! Whole conversations, through the public API only.
#![cfg(test)]
