//! The bytes of a file, which can be read again: pipes are spooled, archives unpacked on the way.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::delimited::MAX_ROW_BYTES;
use crate::error::{Error, Result};
use crate::options::Progress;

/// A seekable file. Its readers share one position, so only the latest may be used.
pub struct Input {
    file: File,
    pub size: u64,
}

impl Input {
    /// Opens a path, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            return Self::spool(io::stdin().lock());
        }
        let file = File::open(path)?;
        if file.metadata()?.is_file() { Self::new(file) } else { Self::spool(file) }
    }

    pub fn new(file: File) -> Result<Self> {
        Ok(Input { size: file.metadata()?.len(), file })
    }

    fn spool(mut pipe: impl Read) -> Result<Self> {
        let mut file = tempfile::tempfile()?;
        io::copy(&mut pipe, &mut file)?;
        Self::new(file)
    }

    /// The file from its first byte.
    pub fn raw(&self) -> Result<File> {
        let mut file = self.file.try_clone()?;
        file.rewind()?;
        Ok(file)
    }

    /// Tells `progress` how far the latest reader has come.
    pub fn report(&self, progress: Progress<'_>) {
        progress((&self.file).stream_position().unwrap_or(0), self.size);
    }

    /// The first bytes, which tell the format.
    pub fn magic(&self) -> Result<Vec<u8>> {
        let mut magic = Vec::new();
        self.raw()?.take(4).read_to_end(&mut magic)?;
        Ok(magic)
    }

    /// The text from its start: unpacked, without a byte-order mark, and UTF-16 as UTF-8.
    pub fn text(&self) -> Result<Box<dyn Read + Send>> {
        let unpacked: Box<dyn Read + Send> = match self.magic()?[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(self.raw()?)),
            [0x28, 0xb5, 0x2f, 0xfd] => Box::new(zstd::Decoder::new(self.raw()?)?),
            _ => Box::new(self.raw()?),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(Box::new(decoder.utf8_passthru(true).strip_bom(true).build(unpacked)))
    }

    /// Enough whole lines of the text to tell how it is laid out.
    pub fn head(&self) -> Result<Vec<u8>> {
        const STEP: u64 = 64 << 10;
        const LINE_ENDS: usize = 8;
        let (mut text, mut head, mut line_ends) = (self.text()?, Vec::new(), 0);
        while line_ends < LINE_ENDS && head.len() < MAX_ROW_BYTES {
            let start = head.len();
            let ended = text.by_ref().take(STEP).read_to_end(&mut head)? < STEP as usize;
            if head[start..].contains(&0) {
                let problem = "is not a table in a known format; \
                               save it as CSV (UTF-8), Parquet, xlsx or svmlight";
                return Err(Error::Table(problem.into()));
            }
            if ended {
                return Ok(head);
            }
            line_ends += memchr::memchr2_iter(b'\n', b'\r', &head[start..]).count();
        }
        let end = memchr::memrchr2(b'\n', b'\r', &head);
        head.truncate(end.ok_or_else(|| super::delimited::too_long(1))?);
        Ok(head)
    }
}
