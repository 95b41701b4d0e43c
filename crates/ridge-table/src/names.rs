//! How options name columns: exactly, in another letter case, by a range or by a pattern.

use std::collections::{HashMap, HashSet};
use std::ops::Deref;
use std::sync::OnceLock;

use wildmatch::WildMatch;

use crate::cell::clean;
use crate::error::{Error, Result, suggestion};

/// The names of a table's columns, in order.
pub struct Names {
    list: Vec<String>,
    exact: HashMap<String, usize>,
    /// By lower case. `None` is a spelling that several columns share.
    folded: OnceLock<HashMap<String, Option<usize>>>,
}

impl Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.list
    }
}

impl Names {
    pub fn new(list: Vec<String>) -> Self {
        Names { exact: list.iter().cloned().zip(0..).collect(), list, folded: OnceLock::new() }
    }

    /// The column of just that name.
    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(&*clean(name.as_bytes())).copied()
    }

    /// The column of that name, or else the only one that differs from it in letter case alone.
    pub fn position(&self, name: &str) -> Option<usize> {
        let fold = || {
            let mut folded = HashMap::new();
            for (j, name) in self.list.iter().enumerate() {
                folded.entry(lower(name)).and_modify(|shared| *shared = None).or_insert(Some(j));
            }
            folded
        };
        self.exact(name).or_else(|| *self.folded.get_or_init(fold).get(&lower(name))?)
    }

    /// The position of the one column that `option` names.
    pub fn find(&self, option: &str, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let hint = suggestion(name, self);
            Error::Usage(format!("{option}: there is no column {name:?}; {hint}"))
        })
    }

    /// The columns of a list. A range or a pattern yields only those that are `free`, and that the
    /// list has not given already.
    pub fn select(
        &self,
        option: &str,
        list: &[String],
        free: impl Fn(usize) -> bool,
    ) -> Result<Vec<usize>> {
        let mut given: HashSet<_> = list.iter().filter_map(|name| self.position(name)).collect();
        let mut columns = Vec::new();
        for item in list {
            match self.position(item).map_or_else(|| self.expand(item), |_| Vec::new())[..] {
                [] => {
                    // Of a range, the end that is no column is the one to name.
                    let half = ends(item).find_map(|(a, b)| {
                        self.position(a).map(|_| b).or(self.position(b).map(|_| a))
                    });
                    columns.push(
                        self.position(item)
                            .map_or_else(|| self.find(option, half.unwrap_or(item)), Ok)?,
                    );
                }
                ref many => columns.extend(many.iter().filter(|&&j| free(j) && given.insert(j))),
            }
        }
        if columns.is_empty() && !list.is_empty() {
            let problem = format!("{option}: every column of {:?} has another role", list[0]);
            return Err(Error::Usage(problem));
        }
        Ok(columns)
    }

    fn expand(&self, item: &str) -> Vec<usize> {
        let range = ends(item).find_map(|(a, b)| self.position(a).zip(self.position(b)));
        if let Some((a, b)) = range {
            return (a.min(b)..=a.max(b)).collect();
        }
        if !item.contains(['*', '?']) {
            return Vec::new();
        }
        let matching = |spell: fn(&str) -> String| {
            let pattern = WildMatch::new(&spell(item));
            Vec::from_iter((0..self.len()).filter(|&j| pattern.matches(&spell(&self[j]))))
        };
        let same_case = matching(|name| clean(name.as_bytes()).into());
        if same_case.is_empty() { matching(lower) } else { same_case }
    }
}

fn lower(name: &str) -> String {
    clean(name.as_bytes()).to_lowercase()
}

/// Each way to read the text as `first..last`. R's names hold dots of their own.
fn ends(item: &str) -> impl Iterator<Item = (&str, &str)> {
    let dots = item.match_indices('.').filter(|(at, _)| item[*at..].starts_with(".."));
    dots.map(|(at, _)| (&item[..at], &item[at + 2..]))
}

/// The names that a table is asked for, which help to find its sheet and its header.
pub struct Expected {
    names: HashSet<String>,
    /// Whether they are all like `c1`, the names of a table with no header.
    pub by_number: bool,
}

impl Expected {
    pub fn new<'a>(items: impl IntoIterator<Item = &'a str> + Clone) -> Self {
        let is_numbered = |name: &str| {
            name.strip_prefix('c').is_some_and(|j| j.bytes().all(|b| b"0123456789*?".contains(&b)))
                && name != "c"
        };
        let mut numbered = items.clone().into_iter().map(|item| item.split("..").all(is_numbered));
        let by_number = numbered.next() == Some(true) && numbered.all(|numbered| numbered);
        let spellings = |item| ends(item).flat_map(<[_; 2]>::from).chain([item]);
        let names = items.into_iter().flat_map(spellings).filter(|name| !name.is_empty());
        Expected { names: names.map(lower).collect(), by_number }
    }

    pub fn contains(&self, cell: &str) -> bool {
        self.names.contains(&lower(cell))
    }
}
