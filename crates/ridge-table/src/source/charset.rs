//! A file's one encoding, UTF-8 or Windows-1252. It is settled where the text stops being ASCII,
//! which in a long file may be near the end.

use std::io::{self, Cursor, Read};
use std::str::Utf8Error;

use encoding_rs::WINDOWS_1252;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The bytes that are looked at, from the first that is not ASCII.
const SAMPLE: usize = 64 << 10;

/// Gives the text of `reader` as UTF-8.
pub struct Decoded {
    reader: Box<dyn Read + Send>,
    is_settled: bool,
}

impl Decoded {
    pub fn new(reader: Box<dyn Read + Send>) -> Self {
        Decoded { reader, is_settled: false }
    }
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer)?;
        if self.is_settled || buffer[..read].is_ascii() {
            return Ok(read);
        }
        let mut held = buffer[..read].to_vec();
        let start = held.iter().take_while(|byte| byte.is_ascii()).count();
        let mut rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        rest.by_ref().take(SAMPLE as u64).read_to_end(&mut held)?;
        let is_legacy = is_legacy(&held[start..held.len().min(start + SAMPLE)]);
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(is_legacy.then_some(WINDOWS_1252)).bom_sniffing(false);
        (self.reader, self.is_settled) =
            (Box::new(decoder.build(Cursor::new(held).chain(rest))), true);
        self.reader.read(buffer)
    }
}

/// A line of Windows-1252 is seldom UTF-8 by chance. A file with many of both is taken for UTF-8, and
/// so is refused at its first line that is not.
fn is_legacy(sample: &[u8]) -> bool {
    let lines = sample.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
    // A full sample may end in the middle of a letter.
    let is_fault = |error: Utf8Error| error.error_len().is_some() || sample.len() < SAMPLE;
    let (legacy, others): (Vec<_>, Vec<_>) = lines
        .filter(|line| !line.is_ascii())
        .partition(|line| str::from_utf8(line).is_err_and(is_fault));
    legacy.len() > 2 * others.len()
}
