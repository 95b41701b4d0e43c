//! One table, as different programs and people save it.

use crate::support::*;

pub const CLEAN: &str = "size,city,rooms,y\n50.5,Zürich,2,100\n1200.25,New York,,190.5\n\
                         -3,Zürich,4,75\n80,Paris,3,120\n";

#[track_caller]
pub fn assert_is_clean(read: &Read) {
    assert_eq!(read.names, ["size", "city=New York", "city=Paris", "city=Zürich", "rooms"]);
    let x = [
        [50.5, 0.0, 0.0, 1.0, 2.0],
        [1200.25, 1.0, 0.0, 0.0, 3.0],
        [-3.0, 0.0, 0.0, 1.0, 4.0],
        [80.0, 0.0, 1.0, 0.0, 3.0],
    ];
    assert_eq!(read.x, x);
    assert_eq!(read.y, [100.0, 190.5, 75.0, 120.0]);
}

#[track_caller]
fn same(bytes: impl AsRef<[u8]>) -> Read {
    let table = read(&bytes);
    assert_is_clean(&table);
    assert_scores_alike(file(bytes).path(), &table);
    table
}

fn each_line(change: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(i, line)| change(i, line) + "\n").collect()
}

#[test]
fn separators_and_line_ends() {
    for separator in [",", ";", "\t", "|", ", ", " ; "] {
        for end in ["\n", "\r\n", "\r", "\r\r\n", "\n\n", " \n \n"] {
            let text = CLEAN.replace(',', separator).replace('\n', end);
            same(&text);
            same(text.trim_end());
        }
    }
}

#[test]
fn excel_and_windows() {
    let windows = CLEAN.replace('\n', "\r\n");
    same(format!("\u{feff}{windows}"));
    same(format!("sep=,\r\n{windows}\x1a"));
    same(windows.chars().map(|c| c as u8).collect::<Vec<_>>());
    same(each_line(|_, line| format!("{line},,")) + ",,,,,\n,,,,,\n");
    same(each_line(|_, line| format!(",,{line}")));
    same(each_line(|_, line| format!("\"{}\"", line.replace(',', "\",\""))));
    same(CLEAN.replace("1200.25", "\"1,200.25\"").replace("-3", "(3)"));
    for mark in ["\u{feff}", ""] {
        let text = format!("{mark}{}", windows.replace(',', "\t"));
        same(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        same(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    }
}

#[test]
fn a_file_has_one_encoding_however_late_it_shows() {
    let (plain, last) = ("Oslo,1\nRome,2\n", "„groß“,3\nCafé,4\nCafè,5\nCAFÉ®,6\nMálaga,7\n");
    let legacy = encoding_rs::WINDOWS_1252.encode(last).0;
    for repeats in [2, 5040, 80_000] {
        let start = format!("city,y\n{}", plain.repeat(repeats));
        let (found, expected) =
            (read([start.as_bytes(), &legacy].concat()), read(start.clone() + last));
        assert!(found.names == expected.names && found.x == expected.x, "{:?}", found.names);
        assert!(found.names.contains(&"city=CAFÉ®".into()));
        let line = format!("line {} is not UTF-8", 2 * repeats + 7);
        refused([start.as_bytes(), last.as_bytes(), &legacy].concat(), &target("y"), &[&line]);
    }
    let mostly_legacy = [b"city,y\n", &legacy.repeat(9)[..], last.as_bytes()].concat();
    read(mostly_legacy).noticed(&["Windows-1252", "\"city\""]);
    refused([b"gr\xf6\xdfe,y\n", last.as_bytes()].concat(), &target("y"), &["line 1 is not UTF-8"]);
}

#[test]
fn european_locales() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    same(&european).noticed(&["decimal comma"]);
    same(european.replace(';', "\t"));
    for grouped in ["1.200,25", "1 200,25", "1\u{a0}200,25", "1\u{202f}200,25", "1,20025E+03"] {
        same(european.replace("1200,25", grouped));
    }
    same(format!("\"{}\"", european.trim_end().replace(';', "\",\"").replace('\n', "\"\n\"")));
}

#[test]
fn r_pandas_and_numpy() {
    let r = "\"size\",\"city\",\"rooms\",\"y\"\n\"1\",50.5,\"Zürich\",2,100\n\
             \"2\",1200.25,\"New York\",NA,190.5\n\"7\",-3,\"Zürich\",4,75\n\"4\",80,\"Paris\",3,120\n";
    let index = |name: &str| {
        each_line(|i, line| if i == 0 { format!("{name},{line}") } else { format!("{i},{line}") })
    };
    let csv2 = format!("\"\",{r}").replace(',', ";").replace('.', ",");
    for text in [r.into(), r.replace(',', " "), csv2, index(""), index("Unnamed: 0")] {
        same(text).noticed(&["row names"]);
    }
    same(format!("# {CLEAN}"));
    same(CLEAN.replace('ü', "u\u{308}"));
}

#[test]
fn titles_and_footnotes() {
    for title in [
        "House prices\n\n",
        "House prices,,,\n,,,\n",
        "Exported 10:30\nBy,someone\n\n",
        "Prices, in thousands\n",
        "# a comment\n# another, with y in it\n",
        "2024,,3,\n",
        &"A line of a long preamble\n".repeat(30),
        ",Place,,Money\n",
    ] {
        same(format!("{title}{CLEAN}")).noticed(&["title row"]);
    }
    read(format!("{CLEAN}Source: a survey,,,\n")).noticed(&["dropped 1 row"]);
}

#[test]
fn no_header() {
    let table = read_with("  1.5   2\t\"a b\"\n 3 4   c  \n", &target("c2"));
    assert_eq!(table.names, ["c1", "c3=c"]);
    assert_eq!((&table.x, &table.y), (&vec![vec![1.5, 0.0], vec![3.0, 1.0]], &vec![2.0, 4.0]));
    assert_eq!(read_with("p,p\ne,p\ne,x\n", &target("c1")).y, [1.0, 0.0, 0.0]);
    assert_eq!(read_with("1,5 2,5\n3,5 4,5\n", &target("c2")).y, [2.5, 4.5]);
}

#[test]
fn numbers_as_names() {
    assert_eq!(read("900,902,y\n1,2,3\n4,5,6\n").names, ["900", "902"]);
    assert_eq!(read_with("2019,2020\n1,2\n3,4\n", &target("2020")).y, [2.0, 4.0]);
}

#[test]
fn options_settle_the_layout() {
    assert_eq!(
        read_with("x:y\n1:2\n3:4\n", &with(|o| o.format.separator = Some(b':'))).y,
        [2., 4.]
    );
    let mut options = target("c2");
    options.format.header = Some(false);
    assert_eq!(read_with("0,1,2,3\n4,5,6,7\n", &options).y, [1.0, 5.0]);
}

#[test]
fn lines_count_blank_rows_and_quoted_line_ends() {
    let table = read("Title\n\nx,note,y\n1,\"a\nb\",2\n\n3,c,4\n");
    assert_eq!([table.table.line(0).unwrap(), table.table.line(1).unwrap()], [4, 7]);
}

#[test]
fn broken_tables_name_the_place() {
    let y = target("y");
    refused("x,x,y\n1,2,3\n", &y, &["\"x\"", "duplicate"]);
    refused("x,y\n1,2\n3\n4,5\n", &y, &["line 3", "1 cell"]);
    refused("x,y\n1,2\n3,4,5\n4,5\n5,6\n", &y, &["line 3", "more cells"]);
    refused("x,y\n1,2\n\"3,4\n5,6\n", &y, &["line 3", "quote"]);
    refused("x,y\n215,000,80\n180,500,60\n", &y, &["line 1", "names 2 columns"]);
    refused("x,y\n1.5,2,3\n2.5,4,5\n", &y, &["line 1", "names 2 columns"]);
    refused("", &y, &["empty"]);
    refused("x,y\n", &y, &["no rows"]);
    refused((0..=255).collect::<Vec<u8>>(), &y, &["known format"]);
    assert!(refused(CLEAN, &target("room"), &["did you mean \"rooms\""]).is_usage());
}
