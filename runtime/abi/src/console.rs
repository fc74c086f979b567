//! The buffer through which kernels print and fail.
//!
//! It is 64-bit words. A thread reserves room by adding to the word at [`USED`], and writes its record if
//! the room ends within the buffer; otherwise it sets [`OVERFLOWED`]. A record is its length in words, its
//! message's index plus one, and its items. An item is [`WORD_ITEM`] and a word, or a count of bytes and
//! those bytes, padded to words. The runtime zeroes what was used.

pub const BYTES: usize = 4 << 20;

/// Words reserved after the header.
pub const USED: usize = 0;
pub const OVERFLOWED: usize = 1;
/// The index plus one of a failure or exit message, so that a full buffer cannot hide it.
pub const STOPPED_BY: usize = 2;
pub const HEADER_WORDS: usize = 4;

pub const WORD_ITEM: u64 = u64::MAX;
