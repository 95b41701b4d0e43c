//! One file of a table: its format, its columns, and where they lie among the table's.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use super::{
    Chunk, Declared, Frame, Input, Type, Visitor, delimited, files, layout, parquet, svmlight,
    workbook,
};
use crate::cell::Gaps;
use crate::error::{Error, Result};
use crate::names::{Expected, Names};
use crate::options::{Decimal, Format};

/// What messages call a table that has no file.
pub const FRAME: &str = "the frame";

pub enum Kind {
    Text(Input, delimited::Layout),
    Parquet(Input),
    Svmlight(Input),
    Frame(Frame),
}

pub struct Part {
    pub path: PathBuf,
    /// Its bytes, or the rows of a frame.
    pub size: u64,
    pub kind: Kind,
    /// The cells that its folders add to each row, by column.
    constants: Vec<(usize, String)>,
    /// For each of its columns, that of the table if it has one, unless they are all the same.
    order: Option<Vec<Option<usize>>>,
}

/// The names of some columns, and what their file declares of them.
pub struct Columns {
    /// As written: a name may be empty.
    pub header: Vec<String>,
    /// The names by which they are asked for.
    pub names: Names,
    pub declared: Vec<Declared>,
}

/// A reading of one file.
pub enum Chunks {
    Text(delimited::Chunks),
    Parquet(Box<parquet::Chunks>),
    /// The rows that are left, and how many make a chunk.
    Frame(Range<usize>, usize),
}

/// The decoders of binary formats panic on some damaged files.
fn guarded<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Error::Table("is damaged; export it again".into())))
}

impl Part {
    pub fn open(
        file: &files::File,
        format: &Format,
        expected: &Expected,
        notices: &mut Vec<String>,
    ) -> Result<(Self, Columns)> {
        let (kind, mut columns) =
            detect(Input::open(&file.path)?, format.clone(), expected, notices)?;
        let mut constants = Vec::new();
        for (name, value) in &file.constants {
            // Some writers keep the column in the file as well.
            if columns.iter().all(|(own, _)| own != name) {
                constants.push((columns.len(), value.clone()));
                columns
                    .push((name.clone(), Declared { kind: Type::Folder, ..Declared::default() }));
            }
        }
        Part::new(file.path.clone(), kind, constants, columns)
    }

    pub fn of_frame(frame: &Frame) -> Result<(Self, Columns)> {
        Part::new(FRAME.into(), Kind::Frame(frame.clone()), Vec::new(), frame.declared())
    }

    fn new(
        path: PathBuf,
        kind: Kind,
        constants: Vec<(usize, String)>,
        columns: Vec<(String, Declared)>,
    ) -> Result<(Self, Columns)> {
        let size = match &kind {
            Kind::Text(input, _) | Kind::Parquet(input) | Kind::Svmlight(input) => input.size,
            Kind::Frame(frame) => frame.rows() as u64,
        };
        let (header, declared): (Vec<_>, _) = columns.into_iter().unzip();
        let part = Part { path, size, kind, constants, order: None };
        Ok((part, Columns { names: names(&header)?, header, declared }))
    }

    /// Matches its `own` columns by name with those of the `table`, which `first` began.
    pub fn join(&mut self, own: Columns, table: &mut Columns, first: &Part) -> Result<()> {
        let first = first.path.display();
        let rule = "the files of one table need the same columns";
        if matches!(self.kind, Kind::Svmlight(_)) != table.names.is_empty() {
            return Err(Error::Table(format!("is not in the format of {first}, and {rule}")));
        }
        // pandas stores its index only where that is no plain count.
        let is_optional = |name: &str| name.starts_with("__index_level_");
        let mut order = Vec::new();
        for (name, declared) in own.names.iter().zip(own.declared) {
            let extra = || Error::column(name, format!("is not in {first}; {rule}"));
            let Some(column) = table.names.position(name) else {
                order.push(is_optional(name).then_some(None).ok_or_else(extra)?);
                continue;
            };
            if let (kind @ Type::Open, Type::Text | Type::Category) =
                (&mut table.declared[column].kind, declared.kind)
            {
                *kind = declared.kind;
            }
            let fault = declared.fault.map(|fault| format!("of {} {fault}", self.path.display()));
            table.declared[column].fault = table.declared[column].fault.take().or(fault);
            order.push(Some(column));
        }
        let found: HashSet<usize> = order.iter().flatten().copied().collect();
        if found.len() < order.iter().flatten().count() {
            return Err(Error::Table(format!("has more columns than {first}; {rule}")));
        }
        for lost in (0..table.names.len()).filter(|column| !found.contains(column)) {
            if !is_optional(&table.names[lost]) {
                return Err(Error::column(
                    &table.names[lost],
                    format!("of {first} is missing; {rule}"),
                ));
            }
            self.constants.push((order.len(), String::new()));
            order.push(Some(lost));
        }
        self.order = Some(order).filter(|order| order.contains(&None) || !order.is_sorted());
        Ok(())
    }

    fn place(&self, column: usize) -> Option<usize> {
        self.order.as_ref().map_or(Some(column), |order| order[column])
    }

    /// Starts a reading. Cells of the table's columns that are not `wanted` may be skipped.
    pub fn chunks(&self, wanted: &[bool], gaps: &Gaps) -> Result<Chunks> {
        let input = match &self.kind {
            Kind::Text(input, layout) => {
                return delimited::Chunks::new(input.text()?, layout).map(Chunks::Text);
            }
            Kind::Frame(frame) => return Ok(Chunks::Frame(0..frame.rows(), frame.chunk_rows())),
            Kind::Parquet(input) | Kind::Svmlight(input) => input,
        };
        let own = 0..self.order.as_ref().map_or(wanted.len(), Vec::len);
        let wanted =
            Vec::from_iter(own.map(|column| self.place(column).is_some_and(|j| wanted[j])));
        let chunks = guarded(|| parquet::Chunks::new(input, &wanted, gaps.clone()))?;
        Ok(Chunks::Parquet(Box::new(chunks)))
    }

    pub fn visit(&self, chunk: &Chunk, visitor: &mut impl Visitor) -> Result<()> {
        fn visit(kind: &Kind, chunk: &Chunk, visitor: &mut impl Visitor) -> Result<()> {
            match kind {
                Kind::Text(_, layout) => chunk.text.visit(layout, visitor),
                Kind::Frame(frame) => frame.visit(chunk.rows.clone(), visitor),
                _ => chunk.parquet.visit(visitor),
            }
        }
        if self.order.is_none() && self.constants.is_empty() {
            visit(&self.kind, chunk, visitor)
        } else {
            visit(&self.kind, chunk, &mut Placed { part: self, visitor })
        }
    }
}

impl Chunks {
    /// Refills `chunk`, unless the file has ended.
    pub fn next(&mut self, chunk: &mut Chunk) -> Result<bool> {
        match self {
            Chunks::Text(chunks) => chunks.next(&mut chunk.text),
            Chunks::Parquet(chunks) => guarded(|| chunks.next(&mut chunk.parquet)),
            Chunks::Frame(left, step) => {
                chunk.rows = left.start..left.end.min(left.start + *step);
                left.start = chunk.rows.end;
                Ok(!chunk.rows.is_empty())
            }
        }
    }

    /// How much has been read of a file of that size.
    pub fn position(&self, size: u64) -> u64 {
        match self {
            Chunks::Text(chunks) => chunks.text.position(),
            Chunks::Parquet(chunks) => (chunks.share() * size as f64) as u64,
            Chunks::Frame(left, _) => left.start as u64,
        }
    }
}

/// Finds the format and the columns. A workbook is replaced by the text of its sheet.
fn detect(
    mut input: Input,
    mut format: Format,
    expected: &Expected,
    notices: &mut Vec<String>,
) -> Result<(Kind, Vec<(String, Declared)>)> {
    let magic = input.magic()?;
    let is_workbook = workbook::recognises(&magic);
    if format.sheet.is_some() && !is_workbook {
        return Err(Error::Usage("--sheet is for workbooks, and this is not one".into()));
    }
    if parquet::recognises(&input, &magic)? {
        let columns = guarded(|| parquet::columns(&input))?;
        return Ok((Kind::Parquet(input), columns));
    }
    let mut uncalculated = Vec::new();
    if is_workbook {
        let sheet = format.sheet.as_deref();
        (input, uncalculated) = guarded(|| workbook::to_text(&input, sheet, expected, notices))?;
        format.separator = Some(workbook::SEPARATOR);
    }
    let head = input.head()?;
    if format.separator.is_none() && svmlight::recognises(&head) {
        return Ok((Kind::Svmlight(input), Vec::new()));
    }
    let (layout, header) = layout::detect(&head, is_workbook, &format, expected, notices)?;
    let mut columns = Vec::from_iter(header.into_iter().map(|name| (name, Declared::default())));
    for (column, line) in uncalculated.into_iter().filter(|&(_, line)| line >= layout.start.1) {
        if let Some((_, declared)) = columns.get_mut(column) {
            declared.fault = Some(format!(
                "has a formula that was never calculated, on line {line}; \
                 open the workbook in a spreadsheet, recalculate it and save it"
            ));
        }
    }
    Ok((Kind::Text(input, layout), columns))
}

/// The header, with a name for each column that has none.
fn names(header: &[String]) -> Result<Names> {
    let mut taken = HashMap::with_capacity(header.len());
    for (j, name) in header.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if let Some(first) = taken.insert(name, j) {
            let places = format!("columns {} and {}", first + 1, j + 1);
            let problem = format!("is a duplicate ({places}); rename one, or give --no-header");
            return Err(Error::column(name, problem));
        }
    }
    let mut names = header.to_vec();
    for (j, name) in names.iter_mut().enumerate().filter(|(_, name)| name.is_empty()) {
        *name = layout::numbered(j);
        while taken.contains_key(name) {
            name.push('_');
        }
    }
    Ok(Names::new(names))
}

/// Hands a part's cells on as those of the table's columns.
struct Placed<'a, V> {
    part: &'a Part,
    visitor: &'a mut V,
}

impl<V: Visitor> Visitor for Placed<'_, V> {
    fn decimal(&self) -> Option<Decimal> {
        self.visitor.decimal()
    }

    fn takes_number(&self, column: usize) -> bool {
        self.part.place(column).is_some_and(|j| self.visitor.takes_number(j))
    }

    fn number(&mut self, column: usize, value: f64) {
        self.part.place(column).into_iter().for_each(|j| self.visitor.number(j, value));
    }

    fn start_row(&mut self, line: u64) {
        self.visitor.start_row(line);
    }

    fn text(&mut self, column: usize, bytes: &[u8]) -> Result<()> {
        self.part.place(column).map_or(Ok(()), |j| self.visitor.text(j, bytes))
    }

    fn end_row(&mut self) -> Result<()> {
        let mut constants = self.part.constants.iter();
        constants.try_for_each(|(column, value)| self.text(*column, value.as_bytes()))?;
        self.visitor.end_row()
    }
}
