//! The IR that an object file carries for the device link.
//!
//! A blob is [`MAGIC`]; then, little-endian, the format version (4 bytes), flags (4), the payload's length
//! (8) and its hash (8); then the payload. That is deflated text: a line of the compiler arguments that
//! affect device code, then the IR's text form. The linker joins blobs, perhaps with zeros between.
//! The catalogue of kernels has the same frame.

use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow, bail};
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use ompc_ir::{Module, stable_hash};

const MAGIC: &[u8; 8] = b"OMPC-IR\n";
const VERSION: u32 = 1;
/// Some kernel waits for the device link.
const NEEDS_LINK: u32 = 1;

pub struct Blob<'a> {
    pub needs_link: bool,
    hash: u64,
    payload: &'a [u8],
}

pub fn encode(module: &Module, arguments: &[String], needs_link: bool) -> Result<Vec<u8>> {
    of_text(&format!("{}\n{}", arguments.join(" "), ompc_ir::print(module)), needs_link)
}

pub fn of_text(text: &str, needs_link: bool) -> Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes())?;
    let payload = encoder.finish()?;
    let (flags, length) = (if needs_link { NEEDS_LINK } else { 0 }, payload.len() as u64);
    let header = [
        &MAGIC[..],
        &VERSION.to_le_bytes(),
        &flags.to_le_bytes(),
        &length.to_le_bytes(),
        &stable_hash(&payload).to_le_bytes(),
    ];
    Ok([header.concat(), payload].concat())
}

pub fn split(mut section: &[u8]) -> Result<Vec<Blob<'_>>> {
    fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
        let (first, rest) = bytes.split_first_chunk().context("an object file's device code is truncated")?;
        *bytes = rest;
        Ok(*first)
    }
    let mut blobs = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        if take(&mut section)? != *MAGIC {
            bail!("an object file's device code is damaged");
        }
        let version = u32::from_le_bytes(take(&mut section)?);
        if version != VERSION {
            bail!(
                "an object file has device code in format {version}, from a newer ompc; this one reads format {VERSION}"
            );
        }
        let flags = u32::from_le_bytes(take(&mut section)?);
        let (length, hash) = (u64::from_le_bytes(take(&mut section)?), u64::from_le_bytes(take(&mut section)?));
        let payload = section.split_off(..length as usize).context("an object file's device code is truncated")?;
        if stable_hash(payload) != hash {
            bail!("an object file's device code is damaged");
        }
        blobs.push(Blob { needs_link: flags & NEEDS_LINK != 0, hash, payload });
    }
    Ok(blobs)
}

impl Blob<'_> {
    /// A symbol that its object defines. Kernels that copy code out of a shared library refer to it, so that they
    /// cannot run with a changed library, and so that build tools see the change.
    pub fn fingerprint(&self) -> String {
        format!("ompc_relink_if_missing_{:016x}", self.hash)
    }

    pub fn text(&self) -> Result<String> {
        let mut text = String::new();
        DeflateDecoder::new(self.payload)
            .read_to_string(&mut text)
            .context("an object file's device code is damaged")?;
        Ok(text)
    }

    /// The module, and the arguments that it was compiled with.
    pub fn decode(&self) -> Result<(Module, Vec<String>)> {
        let text = self.text()?;
        let (arguments, ir) = text.split_once('\n').unwrap_or_default();
        let module = ompc_ir::parse(ir).and_then(|module| ompc_ir::verify(&module).map(|()| module));
        let module = module.map_err(|why| anyhow!("an object file's device code cannot be read: {why}"))?;
        Ok((module, arguments.split_whitespace().map(str::to_string).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_blobs_come_apart_and_damage_is_named() {
        let blob = encode(&Module::default(), &["-O0".into()], true).unwrap();
        let section = [&blob[..], &[0; 5], &blob].concat();
        let blobs = split(&section).unwrap();
        assert!(blobs.len() == 2 && blobs[1].needs_link);
        assert_eq!(blobs[1].decode().unwrap(), (Module::default(), vec!["-O0".to_string()]));

        let error = |bytes: &[u8]| split(bytes).err().unwrap().to_string();
        assert!((1..blob.len()).all(|length| error(&blob[..length]).contains("truncated")));
        let changed = |at: usize| [&blob[..at], &[blob[at] ^ 2], &blob[at + 1..]].concat();
        assert!(error(&changed(8)).contains("format 3"));
        assert!(error(&changed(blob.len() - 1)).contains("damaged"));
    }
}
