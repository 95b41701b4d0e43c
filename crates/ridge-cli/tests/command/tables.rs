//! What the command makes of several files, sparse files and suspicious columns.

use crate::reference;
use crate::support::*;

#[test]
fn several_files_are_one_table() {
    let folder = Folder::new();
    let whole = reference::table(60, 1) + "1,1,1,900\n";
    let lines = Vec::from_iter(whole.split_inclusive('\n'));
    folder.write("t.csv", &whole);
    folder.write("a.csv", lines[..41].concat());
    folder.write("b.csv", lines[0].to_owned() + &lines[41..].concat());
    let [one, two] =
        ["t.csv", "a.csv b.csv"].map(|data| folder.json(&format!("fit {data} -t y -o m.json")));
    assert_eq!(one["targets"], two["targets"]);
    assert_eq!(folder.ok("predict m.json a.csv b.csv"), folder.ok("predict m.json t.csv"));
    for command in ["fit a.csv b.csv -t y", "score m.json a.csv b.csv"] {
        assert!(folder.ok(command).contains("22 of b.csv"), "{command}");
    }
}

#[test]
fn rare_words_keep_their_own_scale() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(0));
    let mut document = |_| {
        let words = Vec::from_iter((1..900).filter(|&word| random.f64() * f64::from(word) < 0.9));
        let topic: i32 = words.iter().filter(|&&word| word < 20).map(|word| word % 3 - 1).sum();
        let entries: String = words.iter().map(|word| format!(" {word}:1")).collect();
        format!("{}{entries}\n", f64::from(topic) + random.f64())
    };
    folder.write("t.svm", (0..300).map(&mut document).collect::<String>());
    let [plain, scaled] =
        ["", "--standardize"].map(|option| folder.json(&format!("fit t.svm {option}")));
    assert_eq!([&plain["standardized"], &scaled["standardized"]], [false, true]);
    assert!(1.5 * number(&plain["targets"][0]["cv_mse"]) < number(&scaled["targets"][0]["cv_mse"]));
    folder.write("dense.svm", "1 1:1 2:900\n2 1:2 2:100\n4 1:3 2:500\n");
    assert_eq!(folder.json("fit dense.svm")["standardized"], true);
}

#[test]
fn a_target_that_is_a_sum_of_features_is_pointed_out() {
    let folder = Folder::new();
    let row =
        |i: u32| format!("{},{},{},{}\n", i * i % 97, i % 41, i * 7 % 53, i * i % 97 + i * 7 % 53);
    folder.write(
        "t.csv",
        "casual,wind,members,total\n".to_owned() + &(0..90).map(row).collect::<String>(),
    );
    folder.refuses(0, "fit t.csv -t total", "exactly from \"casual\", \"members\";");
    assert!(!folder.run(0, "fit t.csv -t total --drop members").1.contains("exactly"));
}

#[test]
fn a_path_has_no_two_columns_of_one_name() {
    let folder = Folder::new();
    folder.write("t.csv", "alpha,alpha_2,df,y\n1,2,3,1\n2,1,5,2\n4,4,4,4\n");
    let header = ["alpha", "lambda", "df", "(intercept)", "alpha_3", "alpha_2", "df_2"];
    assert_eq!(records(&folder.ok("path t.csv -t y --alphas 1"))[0], header);
}

/// With one category and no scaling, each level's effect is its total about the intercept b over
/// its count plus α, and b is the mean of the levels' means, weighted by count/(count + α).
#[test]
fn ids_stay_codes_through_every_command() {
    const LEVELS: usize = 12_000;
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(0));
    let (mut text, mut totals) = ("user,y\n".to_owned(), vec![(0.0, 0.0); LEVELS]);
    for i in 0..3 * LEVELS {
        let user = if i < LEVELS { i } else { random.usize(..LEVELS) };
        let y = (user % 7) as f64 + 4.0 * random.f64();
        text += &format!("u{user},{y}\n");
        totals[user] = (totals[user].0 + 1.0, totals[user].1 + y);
    }
    folder.write("t.csv", text);
    let summary = folder.json("fit t.csv -t y --no-standardize -o m.json --report r.html");
    assert_eq!(summary["selection"]["criterion"], "loo", "{}", summary["selection"]);
    let alpha = number(&summary["targets"][0]["alpha"]);
    let shares = |part: fn(&(f64, f64)) -> f64| {
        totals.iter().map(|total| part(total) / (total.0 + alpha)).sum::<f64>()
    };
    let intercept = shares(|total| total.1) / shares(|total| total.0);
    folder.write("new.csv", "user\nu5\nu11999\nstranger\n");
    let predicted = records(&folder.ok("predict m.json new.csv"));
    let predicted = Vec::from_iter(predicted[1..].iter().map(|row| row[0].parse().unwrap()));
    for (&found, (count, total)) in predicted.iter().zip([totals[5], totals[LEVELS - 1]]) {
        assert_close(found, intercept + (total - count * intercept) / (count + alpha), 1e-9);
    }
    let mean = totals.iter().map(|total| total.1).sum::<f64>() / (3 * LEVELS) as f64;
    assert_close(predicted[2], mean, 1e-9);
    assert_eq!(records(&folder.ok("path t.csv -t y --alphas 1,2"))[0].len(), 4 + LEVELS);
    folder.ok("score m.json t.csv");
}
