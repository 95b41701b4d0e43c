//! Every command in the manual and in `--help` runs, and prints what the manual says.

use crate::support::{Folder, root};

/// The arguments of a line that runs the command, less any comment or redirection.
fn arguments(line: &str) -> Option<&str> {
    let line = line.trim();
    let arguments = line.strip_prefix("ridge ").or(line.strip_prefix("cargo run --release -- "))?;
    arguments.split(" #").next()?.split(" > ").next()
}

/// Runs the `sh` blocks of a page in order. A `text` block holds lines of the latest output.
fn run_page(name: &str) -> Folder {
    let page = std::fs::read_to_string(root().join(name)).unwrap().replace("\\\n", "");
    let (folder, mut output) = (Folder::new(), None);
    for block in page.split("```").skip(1).step_by(2) {
        match (block.split_once('\n').unwrap(), &output) {
            (("sh", lines), _) => {
                output = lines.lines().filter_map(arguments).fold(None, |_, a| Some(folder.ok(a)));
            }
            (("text", lines), Some(output)) => {
                let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
                for line in lines.lines().filter(|line| !["", "…"].contains(&line.trim())) {
                    assert!(
                        output.lines().any(|l| words(l) == words(line)),
                        "{name}: no {line:?} in\n{output}"
                    );
                }
            }
            _ => {}
        }
    }
    folder
}

#[test]
fn the_tutorial_runs_and_draws_its_pictures() {
    let folder = run_page("docs/tutorial.md");
    let page = std::fs::read_to_string(root().join("docs/tutorial.md")).unwrap();
    let pictures: Vec<_> =
        page.split("](images/").skip(1).map(|rest| rest.split(')').next().unwrap()).collect();
    assert!(pictures.len() >= 4);
    for name in pictures {
        assert!(
            folder.path(name).is_file() && root().join("docs/images").join(name).is_file(),
            "{name}"
        );
    }
}

#[test]
fn the_reference_page_runs() {
    assert!(run_page("docs/command.md").path("model.json").is_file());
    assert!(run_page("docs/curves.md").path("curves.svg").is_file());
    assert!(run_page("docs/answers.md").path("explained.csv").is_file());
    assert!(run_page("docs/recipes.md").path("forecast.csv").is_file());
}

#[test]
fn the_readme_runs_and_its_first_command_leads_with_held_out_figures() {
    let summary = run_page("README.md").ok("fit data/diabetes.csv --target y");
    assert_eq!(summary.lines().nth(2), Some("Held out (leave-one-out)"));
    assert!(summary.contains("standardised"));
}

#[test]
fn help_examples_run_and_every_option_is_in_the_manual() {
    let (folder, manual) = (Folder::new(), include_str!("../../../../docs/command.md"));
    for command in ["", "fit", "predict", "score", "show", "path", "learning-curve", "completions"]
    {
        let help = folder.ok(&format!("{command} --help"));
        let (options, examples) = help.split_once("Examples:").unwrap();
        let outputs: Vec<_> =
            examples.lines().filter_map(arguments).map(|a| folder.ok(a)).collect();
        assert!(outputs.len() >= 2);
        for option in options.split([' ', '\n', ',']).filter(|word| word.starts_with("--")) {
            let option = option.trim_end_matches(|c: char| !c.is_ascii_lowercase());
            assert!(manual.contains(option), "{option}");
        }
    }
    assert!(folder.ok("completions bash").contains("--alpha-per-target"));
}
