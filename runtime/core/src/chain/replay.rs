//! Replays a chain's launches as a graph, once they have repeated for long enough to pay for making one.

use crate::device::{Device, Graph, Launch, Queue};
use crate::error::Result;

/// So many launches must repeat first. Making a graph takes a driver call for each of its launches, and four more.
const WATCHED_LAUNCHES: usize = 256;
const LONGEST_PERIOD: usize = 64;
/// A graph holds as many whole periods as fit in this, or one.
const GRAPH_LAUNCHES: usize = 32;

#[derive(Default)]
pub struct Replay {
    /// With a graph, its launches; else the latest ones.
    launches: Vec<Launch>,
    graph: Option<Graph>,
    /// How many of the graph's launches have been asked for again, and not yet made.
    held: usize,
}

impl Replay {
    /// # Safety
    /// The words are what the kernel expects, and stay so until [`Replay::flush`].
    pub unsafe fn submit(&mut self, device: &dyn Device, queue: Queue, launch: Launch) -> Result<()> {
        if let Some(graph) = self.graph {
            if self.launches[self.held] == launch {
                self.held = (self.held + 1) % self.launches.len();
                // SAFETY: each of the graph's launches has just been asked for.
                return if self.held == 0 { unsafe { device.launch_graph(queue, graph) } } else { Ok(()) };
            }
            self.flush(device, queue)?;
        }
        // SAFETY: the caller's contract.
        unsafe { device.launch(queue, launch.function, &launch.words, &launch.geometry) }?;
        self.launches.push(launch);
        if self.launches.len() == WATCHED_LAUNCHES {
            let repeats = |&period: &usize| self.launches[period..].iter().zip(&self.launches).all(|(a, b)| a == b);
            let length =
                (1..=LONGEST_PERIOD).find(repeats).map_or(0, |period| period * (GRAPH_LAUNCHES / period).max(1));
            self.launches.drain(..WATCHED_LAUNCHES - length);
            self.graph = if length == 0 { None } else { device.new_graph(&self.launches)? };
            if self.graph.is_none() {
                self.launches.clear();
            }
        }
        Ok(())
    }

    /// Makes the launches that were held back, and forgets the graph.
    pub fn flush(&mut self, device: &dyn Device, queue: Queue) -> Result<()> {
        let Replay { launches, graph, held } = std::mem::take(self);
        for launch in &launches[..held] {
            // SAFETY: the contract of `submit`.
            unsafe { device.launch(queue, launch.function, &launch.words, &launch.geometry) }?;
        }
        // SAFETY: the graph was taken out, so nothing launches it again.
        graph.map_or(Ok(()), |graph| unsafe { device.free_graph(graph) })
    }
}
