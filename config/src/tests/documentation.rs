//! The table is sound, and the end of `docs/configuration.md` is made from it.

use std::{collections::HashSet, fs};

use crate::{notices, table};

const MARK: &str = "<!-- The rest is made from config/src/table.rs and notices.rs: UPDATE_EXPECT=1 cargo test -p qwenaudio-config -->\n";

#[test]
fn names_are_unique_and_defaults_valid() {
    let mut names = HashSet::new();
    for row in table::rows() {
        assert!(row.names().iter().all(|name| names.insert(name)), "{:?}", row.names());
        assert!(row.accepts(row.default()), "{:?}", row.names());
    }
    assert!(notices::IGNORED.iter().flat_map(|(ignored, _)| *ignored).all(|name| !names.contains(name)));
}

fn quoted(names: &[&str]) -> String {
    let names = names.iter().filter(|name| !name.is_empty());
    names.map(|name| format!("`{name}{}`", if name.ends_with('_') { "*" } else { "" })).collect::<Vec<_>>().join(", ")
}

#[test]
fn the_documentation_is_current() {
    let mut tables = String::new();
    for group in table::GROUPS {
        tables += &format!("\n## {}\n\n| Setting | Default | Values | Meaning |\n|---|---|---|---|\n", group.title);
        for row in group.rows {
            let (names, default) = (quoted(row.names()), quoted(&[row.default()]));
            tables += &format!("| {names} | {default} | {} | {} |\n", row.expected(), row.about());
        }
    }
    tables += "\n## Settings of qwen-audio-agent that are ignored\n\n| Setting | Why |\n|---|---|\n";
    for (names, reason) in notices::IGNORED {
        tables += &format!("| {} | {reason} |\n", quoted(names));
    }

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/configuration.md");
    let page = fs::read_to_string(path).unwrap();
    let current = [page.split_once(MARK).unwrap().0, MARK, &tables].concat();
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/configuration.md is stale. Run: UPDATE_EXPECT=1 cargo test -p qwenaudio-config");
}
