//! The bytes of a file, which can be read again: pipes are spooled, archives unpacked on the way.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::delimited::MAX_ROW_BYTES;
use crate::error::{Error, Result, no_room};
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
        let mut file = tempfile::tempfile().map_err(no_room)?;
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
        let (magic, raw) = (self.magic()?, self.raw()?);
        let unpacked: Box<dyn Read + Send> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(Unpacked(flate2::read::MultiGzDecoder::new(raw))),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                Box::new(Unpacked(zstd::Decoder::new(raw)?))
            }
            _ => Box::new(raw),
        };
        let unmarked = match magic[..] {
            [1..=0x7f, 0, _, 0] => Some(encoding_rs::UTF_16LE),
            [0, 1..=0x7f, 0, _] => Some(encoding_rs::UTF_16BE),
            _ => None,
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(Box::new(decoder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(unpacked)))
    }

    /// Enough whole lines of the text to tell how it is laid out.
    pub fn head(&self) -> Result<Vec<u8>> {
        const STEP: u64 = 64 << 10;
        /// Steps in which a line ends: counting lines would let short titles crowd out long rows.
        const ENOUGH: usize = 6;
        let (mut text, mut head, mut steps) = (self.text()?, Vec::new(), 0);
        while steps < ENOUGH && head.len() < MAX_ROW_BYTES {
            let start = head.len();
            let ended = text.by_ref().take(STEP).read_to_end(&mut head)? < STEP as usize;
            if start == 0 && is_binary(&head) {
                let problem = "is not a table in a known format; unpack it, \
                               or save it as CSV (UTF-8), Parquet, xlsx or svmlight";
                return Err(Error::Table(problem.into()));
            }
            if ended {
                return Ok(head);
            }
            steps += usize::from(memchr::memchr2(b'\n', b'\r', &head[start..]).is_some());
        }
        let end = memchr::memrchr2(b'\n', b'\r', &head);
        head.truncate(end.ok_or_else(|| super::delimited::too_long(1))?);
        Ok(head)
    }
}

/// One byte in 28 of compressed data is such a control code. Text has at most a stray one.
fn is_binary(bytes: &[u8]) -> bool {
    100 * bytes.iter().filter(|&&byte| matches!(byte, 0 | 2..=8 | 14)).count() > bytes.len()
}

/// A decompressor whose errors say what to do.
struct Unpacked<R>(R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            let problem = format!("is a damaged or cut-off archive ({cause}); copy it again");
            io::Error::new(cause.kind(), problem)
        })
    }
}
