//! The bytes of a file, which can be read again: pipes are spooled, archives unpacked on the way.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::GzDecoder;

use super::charset::Decoded;
use super::delimited::MAX_ROW_BYTES;
use super::foreign;
use crate::error::{Result, no_room};

/// A file that can be read again. Only its latest reader may be used.
pub struct Input {
    place: Place,
    pub size: u64,
}

enum Place {
    /// It is opened for each reading, as a folder may have more parts than can be open at once.
    Named(PathBuf),
    Temporary(File),
}

/// A reading of a file's text.
pub struct Text {
    reader: Box<dyn Read + Send>,
    /// Shares its position with the file that `reader` reads.
    file: File,
}

impl Text {
    /// The bytes of the file that have been read.
    pub fn position(&self) -> u64 {
        (&self.file).stream_position().unwrap_or(0)
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

impl Input {
    /// Opens a path, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            return Self::spool(io::stdin().lock());
        }
        let file = File::open(path)?;
        match file.metadata()? {
            about if about.is_file() => {
                Ok(Input { place: Place::Named(path.into()), size: about.len() })
            }
            _ => Self::spool(file),
        }
    }

    pub fn temporary(file: File) -> Result<Self> {
        Ok(Input { size: file.metadata()?.len(), place: Place::Temporary(file) })
    }

    fn spool(mut pipe: impl Read) -> Result<Self> {
        let mut file = tempfile::tempfile().map_err(no_room)?;
        io::copy(&mut pipe, &mut file)?;
        Self::temporary(file)
    }

    /// The file from its first byte.
    pub fn raw(&self) -> Result<File> {
        let mut file = match &self.place {
            Place::Named(path) => File::open(path)?,
            Place::Temporary(file) => file.try_clone()?,
        };
        file.rewind()?;
        Ok(file)
    }

    /// The first bytes, which tell the format.
    pub fn magic(&self) -> Result<Vec<u8>> {
        let mut magic = Vec::new();
        self.raw()?.take(8).read_to_end(&mut magic)?;
        Ok(magic)
    }

    /// The text from its start, as UTF-8.
    pub fn text(&self) -> Result<Text> {
        let Text { reader, file } = self.unpacked()?;
        Ok(Text { reader: Box::new(Decoded::new(reader)), file })
    }

    /// The bytes from the start: unpacked, without a byte-order mark, and UTF-16 as UTF-8.
    fn unpacked(&self) -> Result<Text> {
        let (magic, raw) = (self.magic()?, self.raw()?);
        let file = raw.try_clone()?;
        let unpacked: Box<dyn Read + Send> = match magic[..] {
            [0x1f, 0x8b, ..] => Box::new(Unpacked(Gzip(Some(GzDecoder::new(BufReader::new(raw)))))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(Unpacked(zstd::Decoder::new(raw)?))
            }
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&'] => {
                Box::new(Unpacked(bzip2::read::MultiBzDecoder::new(raw)))
            }
            _ => Box::new(raw),
        };
        let unmarked = match magic[..] {
            [1..=0x7f, 0, _, 0, ..] => Some(encoding_rs::UTF_16LE),
            [0, 1..=0x7f, 0, _, ..] => Some(encoding_rs::UTF_16BE),
            _ => None,
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        let reader = decoder.encoding(unmarked).utf8_passthru(true).strip_bom(true).build(unpacked);
        Ok(Text { reader: Box::new(reader), file })
    }

    /// Enough whole lines of the text to tell how it is laid out.
    pub fn head(&self) -> Result<Vec<u8>> {
        const STEP: u64 = 64 << 10;
        /// Steps in which a line ends: counting lines would let short titles crowd out long rows.
        const ENOUGH: usize = 6;
        let mut start = Vec::new();
        self.unpacked()?.take(STEP).read_to_end(&mut start)?;
        foreign::check(&start)?;
        let (mut text, mut head, mut steps) = (self.text()?, Vec::new(), 0);
        while steps < ENOUGH && head.len() < MAX_ROW_BYTES {
            let start = head.len();
            let ended = text.by_ref().take(STEP).read_to_end(&mut head)? < STEP as usize;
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

/// The members of a gzip file. Zeros may follow each, as tapes and block devices pad with them.
struct Gzip(Option<GzDecoder<BufReader<File>>>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let rest = member.get_mut();
            while rest.fill_buf()?.first() == Some(&0) {
                rest.consume(1);
            }
            let more = !rest.fill_buf()?.is_empty();
            self.0 = self.0.take().filter(|_| more).map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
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
