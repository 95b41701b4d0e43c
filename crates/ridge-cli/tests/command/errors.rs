//! Each refusal has its exit status, and names its cause or its remedy.

use crate::support::Folder;

#[test]
fn bad_usage_is_status_2() {
    let folder = Folder::new();
    for (options, naming) in [
        ("--features aera", "did you mean \"area\""),
        ("--alpha -1", "not negative"),
        ("--alpha nan", "finite"),
        ("--max-norm -1", "above 0"),
        ("--lambda 1e308", "finite"),
        ("--score accuracy --alpha-per-target", "--alpha-per-target"),
        ("-o new/", "name a file"),
        ("--alpha 1 --lambda 1", "--lambda"),
        ("--alpha 1 --select gcv", "--select"),
        ("--lambdas 5:1", "LO must be below HI"),
        ("--df 50", "--df is 50"),
        ("--folds 13", "--folds is 13"),
        ("--folds 4 --groups district", "--folds is 4"),
        ("--select loo --groups district", "--select kfold"),
        ("--select gcv --one-se", "--one-se"),
        ("--positive --select loo", "--select kfold"),
        ("--positive --stats", "--stats"),
        ("--balanced", "--classify"),
        ("--score accuracy", "--classify"),
        ("--tolerance 1e-3", "--solver cg"),
        ("--threads 0", "1 or more"),
        ("--plot a.gif", ".svg or .png"),
        ("--plot a.svg --plot-kind fit", "--features"),
        ("-o nowhere/m.json", "folder does not exist"),
    ] {
        folder.refuses(2, &format!("fit flats.csv --target rent {options}"), naming);
    }
    folder.refuses(2, "fit flats.csv", "--target");
    folder.ok("fit flats.csv --target district -o m.json");
    folder.refuses(2, "predict m.json flats.csv --interval 0.9", "classifier");
    folder.refuses(2, "predict m.json flats.csv --interval 95", "such as 0.95");
}

#[test]
fn bad_data_is_status_1() {
    let folder = Folder::new();
    folder.refuses(1, "fit absent.csv -t y", "absent.csv");
    for (table, options, naming) in [
        ("x,y\n1,2\n2,3\noops,5\n4,4\n5,9\n6,7\n", "", "line 4"),
        ("x,y\n1,2\n,3\n3,5\n", "--missing error", "line 3"),
        ("x,y\n1,2\n2,-3\n3,5\n", "--log-target", "line 3"),
        ("big,y\n1e200,2\n-3e200,3\n2e200,5\n", "", "\"big\""),
        ("x,y\n1,NA\n2,NA\n", "", "t.csv"),
        ("x,y\n1,a\n2,a\n", "", "class"),
        ("", "", "t.csv"),
    ] {
        folder.write("t.csv", table);
        folder.refuses(1, &format!("fit t.csv -t y {options}"), naming);
    }
    folder.refuses(
        1,
        "fit data/diabetes.csv -t y --alpha 1 --solver cg --max-iterations 1",
        "--max-iterations",
    );
}

#[test]
fn a_degenerate_table_gives_a_fit_or_an_error_and_never_a_panic() {
    let folder = Folder::new();
    for table in [
        "1,2\n",
        "1,2\n2,5\n",
        "1,7\n2,7\n3,7\n4,7\n5,7\n6,7\n",
        "1,0\n2,0\n3,0\n",
        "1,1\n1,2\n1,4\n",
    ] {
        folder.write("t.csv", format!("x,y\n{table}"));
        for command in [
            "fit t.csv -t y --report r.html --plot p.svg -o m.json",
            "fit t.csv -t y --alpha 0 --stats --report r.html",
            "fit t.csv -t y --select forward",
            "path t.csv -t y --plot p.svg",
            "learning-curve t.csv -t y --plot p.svg",
        ] {
            let output = folder.command(command).output().unwrap();
            let (printed, message) =
                (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            assert!(matches!(output.status.code(), Some(0..=2)), "{table:?} {command}: {message}");
            assert!(!printed.contains("NaN"), "{table:?} {command}: {printed}");
        }
    }
}
