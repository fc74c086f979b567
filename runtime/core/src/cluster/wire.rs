//! Messages as words and runs of bytes. Every rank runs the same binary, so there is no version and no byte order.

use crate::error::{Result, error};

#[derive(Default)]
pub struct Writer(pub Vec<u8>);

impl Writer {
    pub fn of(words: &[u64]) -> Writer {
        let mut writer = Writer::default();
        writer.words(words);
        writer
    }

    pub fn words(&mut self, words: &[u64]) -> &mut Writer {
        self.0.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Writer {
        self.words(&[bytes.len() as u64]).0.extend_from_slice(bytes);
        self
    }
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8]> {
        self.0.split_off(..bytes).ok_or_else(|| error!("a message from another rank is cut short"))
    }

    pub fn word(&mut self) -> Result<u64> {
        self.words().map(|[word]| word)
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (words, _) = self.take(8 * N)?.as_chunks();
        Ok(std::array::from_fn(|index| u64::from_ne_bytes(words[index])))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.word()?;
        self.take(length as usize)
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }
}
