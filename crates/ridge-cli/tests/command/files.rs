//! What is already on disk stays whole.

use std::io::Read;
use std::process::Stdio;

use crate::reference;
use crate::support::Folder;

#[test]
fn no_output_overwrites_an_input_or_another_output() {
    let folder = Folder::new();
    folder.ok("fit flats.csv -t rent -o m.json");
    std::fs::hard_link(folder.path("flats.csv"), folder.path("link.svg")).unwrap();
    let before = [folder.read("flats.csv"), folder.read("m.json")];
    for command in [
        "fit flats.csv -t rent -o flats.csv",
        "fit flats.csv -t rent --report data/../flats.csv",
        "path flats.csv -t rent --plot link.svg",
        "learning-curve flats.csv -t rent -o ./flats.csv",
        "predict m.json flats.csv -o flats.csv",
        "predict m.json flats.csv -o m.json",
    ] {
        folder.refuses(2, command, "overwrite an input");
    }
    folder.refuses(2, "fit flats.csv -t rent -o new --report ./new", "another output");
    let table = std::fs::File::open(folder.path("flats.csv")).unwrap();
    let redirected = folder.command("fit - -t rent -o flats.csv").stdin(table).output().unwrap();
    assert_eq!(redirected.status.code(), Some(2));
    assert_eq!([folder.read("flats.csv"), folder.read("m.json")], before);
}

#[test]
fn a_failed_run_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("t.csv", reference::table(50, 1));
    folder.write("late.csv", reference::table(100_000, 1) + "oops,1,1,1\n");
    folder.ok("fit t.csv -t y -o m.json");
    folder.write("out.csv", "old");
    let state = || {
        (folder.read("m.json"), folder.read("out.csv"), folder.path("").read_dir().unwrap().count())
    };
    let before = state();
    folder.refuses(1, "fit late.csv -t y -o m.json", "line 100002");
    folder.refuses(1, "predict m.json late.csv -o out.csv", "line 100002");
    assert_eq!(state(), before);
}

#[test]
fn a_killed_run_leaves_a_whole_model() {
    let folder = Folder::new();
    folder.write("t.csv", reference::table(20_000, 1));
    folder.ok("fit t.csv -t y -o m.json");
    let whole = folder.read("m.json");
    for milliseconds in [0, 5, 10, 20, 40, 80] {
        let mut run =
            folder.command("fit t.csv -t y -o m.json").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        run.kill().unwrap();
        run.wait().unwrap();
        assert!(folder.read("m.json") == whole);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.write("t.csv", reference::table(20_000, 1));
    folder.ok("fit t.csv -t y -o m.json");
    for command in ["predict m.json t.csv", "path t.csv -t y -q --alphas 1:9:5000 --json"] {
        let mut run =
            folder.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        run.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = run.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_symbolic_link_is_written_through() {
    let folder = Folder::new();
    folder.write("m.json", "old");
    std::os::unix::fs::symlink("m.json", folder.path("latest.json")).unwrap();
    folder.ok("fit flats.csv -t rent -o latest.json");
    assert!(
        folder.path("latest.json").is_symlink() && folder.read("m.json").contains("ridge-model")
    );
}

#[test]
fn an_output_is_what_its_name_says() {
    let folder = Folder::new();
    folder.ok("fit flats.csv -t rent -o rents.model");
    for (command, format) in [
        ("predict rents.model flats.csv -o out.parquet", ".csv"),
        ("predict rents.model flats.csv -o out.csv.GZ", ".csv"),
        ("path flats.csv -t rent -o out.json", ".csv"),
        ("learning-curve flats.csv -t rent --json -o out.csv", ".json"),
        ("fit flats.csv -t rent -o model.onnx", ".json"),
        ("fit flats.csv -t rent --report report.pdf", ".html"),
    ] {
        folder.refuses(2, command, format);
    }
    folder.ok("predict rents.model flats.csv -o out.tsv");
    assert_eq!(
        folder.read("out.tsv").replace('\t', ","),
        folder.ok("predict rents.model flats.csv")
    );
    assert!(folder.read("out.tsv").starts_with("prediction\t"));
    folder.refuses(2, "fit data -t y -o data/m.json", "read as data");
}

#[test]
fn a_model_holds_no_target_of_any_row() {
    let folder = Folder::new();
    folder.write("t.csv", reference::table(50, 1) + "1,1,1,4321.98765\n");
    assert!(folder.json("fit t.csv -t y -o m.json").to_string().contains("4321.98765"));
    assert!(!folder.read("m.json").contains("4321.98765"));
}
