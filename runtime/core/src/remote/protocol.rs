//! What rank 0 tells a rank that serves its devices.
//!
//! A batch is the device, the queue's tag and an [`Ending`], and then commands. Large data follows on the queue's
//! tag, in the commands' order. A reply is the first error's text, and then each result and small download.

use ompc_abi::launch::Geometry;

use crate::cluster::wire::{Reader, Writer};
use crate::cluster::{Rank, Rows, Tag};
use crate::device::{Function, Launch};
use crate::error::{Result, bail};

/// Up to this size, data travels within a batch or a reply.
pub const INLINE_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Open,
    /// Later batches for the device's other queues wait for this one.
    Fence,
    Reply,
}

pub const ENDINGS: [Ending; 3] = [Ending::Open, Ending::Fence, Ending::Reply];

/// Where a rank finds a kernel that has not registered there.
pub enum Home<'a> {
    Library(&'a [u8]),
    /// Its unit lies this far into the executable, whose initialisers do not run if the runtime is in a library.
    Executable(u64),
}

pub enum Command<'a> {
    /// Gives the address, or zero.
    Allocate(u64),
    Free(u64),
    /// Gives the handle and the most threads.
    Function(&'a [u8], Home<'a>),
    ReserveStack(u64),
    Fill {
        address: u64,
        value: u8,
        bytes: u64,
    },
    Write(Rows, &'a [u8]),
    Read(Rows),
    Receive(Rows, Rank, Tag),
    Send(Rows, Rank, Tag),
    /// From this or another of the rank's devices.
    Copy {
        to: Rows,
        from: Rows,
        source: u64,
    },
    Launch(Box<Launch>),
}

fn rows(writer: &mut Writer, rows: Rows) -> &mut Writer {
    writer.words(&[rows.address, rows.bytes, rows.count, rows.pitch])
}

fn read_rows(reader: &mut Reader) -> Result<Rows> {
    reader.words().map(|[address, bytes, count, pitch]| Rows { address, bytes, count, pitch })
}

impl<'a> Command<'a> {
    pub fn write(&self, to: &mut Writer) {
        match *self {
            Command::Allocate(bytes) => to.words(&[0, bytes]),
            Command::Free(address) => to.words(&[1, address]),
            Command::Function(name, Home::Library(path)) => to.words(&[2]).bytes(name).bytes(path),
            Command::Function(name, Home::Executable(unit)) => to.words(&[11]).bytes(name).words(&[unit]),
            Command::ReserveStack(bytes) => to.words(&[3, bytes]),
            Command::Fill { address, value, bytes } => to.words(&[4, address, value.into(), bytes]),
            Command::Write(place, data) => rows(to.words(&[5]), place).bytes(data),
            Command::Read(place) => rows(to.words(&[6]), place),
            Command::Receive(place, rank, tag) => rows(to.words(&[7]), place).words(&[rank.into(), tag as u64]),
            Command::Send(place, rank, tag) => rows(to.words(&[8]), place).words(&[rank.into(), tag as u64]),
            Command::Copy { to: place, from, source } => rows(rows(to.words(&[9]), place), from).words(&[source]),
            Command::Launch(ref launch) => {
                let Launch { function, geometry: it, words } = &**launch;
                to.words(&[10, function.handle as u64, function.max_threads.into()]);
                to.words(&[it.teams, it.threads, it.thread_limit].map(u64::from));
                to.words(&[it.team_bytes, it.thread_bytes, it.scratch_bytes, words.len() as u64]).words(words)
            }
        };
    }

    pub fn read(from: &mut Reader<'a>) -> Result<Command<'a>> {
        Ok(match from.word()? {
            0 => Command::Allocate(from.word()?),
            1 => Command::Free(from.word()?),
            2 => Command::Function(from.bytes()?, Home::Library(from.bytes()?)),
            3 => Command::ReserveStack(from.word()?),
            4 => Command::Fill { address: from.word()?, value: from.word()? as u8, bytes: from.word()? },
            5 => Command::Write(read_rows(from)?, from.bytes()?),
            6 => Command::Read(read_rows(from)?),
            7 => Command::Receive(read_rows(from)?, from.word()? as Rank, from.word()? as Tag),
            8 => Command::Send(read_rows(from)?, from.word()? as Rank, from.word()? as Tag),
            9 => Command::Copy { to: read_rows(from)?, from: read_rows(from)?, source: from.word()? },
            10 => {
                let function = Function { handle: from.word()? as usize, max_threads: from.word()? as u32 };
                let [teams, threads, thread_limit] = from.words()?.map(|word| word as u32);
                let [team_bytes, thread_bytes, scratch_bytes, count] = from.words()?;
                let geometry = Geometry { teams, threads, thread_limit, team_bytes, thread_bytes, scratch_bytes };
                let words = (0..count).map(|_| from.word()).collect::<Result<_>>()?;
                Command::Launch(Box::new(Launch { function, geometry, words }))
            }
            11 => Command::Function(from.bytes()?, Home::Executable(from.word()?)),
            other => bail!("rank 0 sent the unknown command {other}"),
        })
    }
}
