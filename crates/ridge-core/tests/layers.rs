//! Each layer of core, and of the command, uses only those that its root declares before it.

use std::fs;
use std::path::Path;

fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

#[test]
fn there_is_no_cycle() {
    check("src", "lib", 10);
    check("../ridge-cli/src", "main", 5);
}

fn check(folder: &str, file: &str, more_than: usize) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let library = source(&root.join(file));
    let layers: Vec<&str> =
        library.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';')).collect();
    assert!(layers.len() > more_than);
    for (place, layer) in layers.iter().enumerate() {
        for line in source(&root.join(layer)).lines().filter(|line| !line.trim().starts_with("//"))
        {
            for path in line.split("crate::").skip(1) {
                let used = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                assert!(layers[..=place].contains(&used), "{layer} uses {used}: {line}");
            }
        }
    }
}
