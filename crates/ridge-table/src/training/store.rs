//! Parsed rows: the first in memory, and those past a budget in an anonymous temporary file.

use std::fs::File;
use std::io::Write;
use std::ops::{Deref, Range};

use memmap2::{Mmap, MmapMut, MmapOptions};

use crate::error::{Result, no_room};

pub struct Store {
    /// Takes no memory until it is written.
    memory: MmapMut,
    spilled: Option<File>,
    /// The most rows that the memory holds.
    capacity: usize,
    pub width: usize,
    pub rows: usize,
}

impl Store {
    pub fn new(width: usize, budget: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(budget.max(1))?;
        // Faulting in small pages would take as long as the parsing. It is only advice.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        let capacity = budget / (width * size_of::<f64>());
        Ok(Store { memory, spilled: None, capacity, width, rows: 0 })
    }

    fn bytes(&self, rows: usize) -> usize {
        rows * self.width * size_of::<f64>()
    }

    pub fn push(&mut self, values: &[f64]) -> Result<()> {
        let (rows, held) = (values.len() / self.width, self.rows.min(self.capacity));
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let (kept, rest) = bytes.split_at(self.bytes(rows.min(self.capacity - held)));
        let start = self.bytes(held);
        self.memory[start..][..kept.len()].copy_from_slice(kept);
        self.rows += rows;
        if !rest.is_empty() {
            let file = match &mut self.spilled {
                Some(file) => file,
                none => none.insert(tempfile::tempfile().map_err(no_room)?),
            };
            file.write_all(rest).map_err(no_room)?;
        }
        Ok(())
    }

    /// The rows that are in memory.
    pub fn held(&self) -> &[f64] {
        bytemuck::cast_slice(&self.memory[..self.bytes(self.rows.min(self.capacity))])
    }

    /// The bytes of the budget that the rows leave, unless they overran it.
    pub fn room(&self) -> Option<usize> {
        self.capacity.checked_sub(self.rows).map(|rows| self.bytes(rows))
    }

    /// Consecutive ranges of up to `size` rows, each wholly in memory or wholly on disk.
    pub fn batches(&self, size: usize) -> impl Iterator<Item = Range<usize>> {
        let held = self.rows.min(self.capacity);
        let cut = move |Range::<usize> { start, end }| {
            (start..end).step_by(size).map(move |i| i..end.min(i + size))
        };
        cut(0..held).chain(cut(held..self.rows))
    }

    /// The rows of a range that lies wholly in memory or wholly on disk.
    pub fn read(&self, rows: Range<usize>) -> Result<Window<'_>> {
        let Some(file) = self.spilled.as_ref().filter(|_| rows.start >= self.capacity) else {
            return Ok(Window::Held(&self.held()[rows.start * self.width..rows.end * self.width]));
        };
        assert!(rows.end <= self.rows, "the rows have been written");
        let mut window = MmapOptions::new();
        window.offset(self.bytes(rows.start - self.capacity) as u64).len(self.bytes(rows.len()));
        // SAFETY: the file has no name, so only `push` can change it, and the window borrows the
        // store. Mapping spares each replay a copy of every row.
        Ok(Window::Mapped(unsafe { window.populate().map(file) }?))
    }
}

/// Some rows of a store. Those from disk take memory only while the window lasts.
pub enum Window<'a> {
    Held(&'a [f64]),
    Mapped(Mmap),
}

impl Deref for Window<'_> {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match self {
            Window::Held(values) => values,
            Window::Mapped(bytes) => bytemuck::cast_slice(bytes),
        }
    }
}
