//! `depend` clauses: libgomp's form of them, and the order that they put on a thread's deferred work.

use std::collections::HashMap;
use std::sync::Arc;

use super::job::Event;

/// The kind of a depend object that only reads.
const DEPEND_IN: usize = 1;
/// Stands for `omp_all_memory`.
const ALL_MEMORY: usize = 0;

/// Each address, and whether it is written. Any kind but `in` counts as a write, which only adds order.
#[derive(Default)]
pub struct Dependences(pub Vec<(usize, bool)>);

impl Dependences {
    /// # Safety
    /// `list` is what gcc passes to `GOMP_task`.
    pub unsafe fn from_gomp(list: *const usize) -> Dependences {
        // SAFETY: the list says its own length, in one of two layouts.
        unsafe {
            let word = |index| *list.add(index);
            let (first, total, written, plain) = match (word(0), word(1)) {
                (0, 0) => return Dependences::default(),
                (0, total) => (5, total, word(2) + word(3), word(2) + word(3) + word(4)),
                (total, written) => (2, total, written, total),
            };
            let entry = |index| match word(first + index) {
                address if index < plain => (address, index < written),
                object => of_object(*(object as *const [usize; 2])),
            };
            Dependences((0..total).map(entry).collect())
        }
    }

    /// # Safety
    /// `objects` points to `count` initialised `omp_depend_t`.
    pub unsafe fn from_objects(count: usize, objects: *const [usize; 2]) -> Dependences {
        // SAFETY: the caller's contract.
        Dependences((0..count).map(|index| of_object(unsafe { *objects.add(index) })).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What `GOMP_task` takes.
    pub fn to_gomp(&self) -> Vec<usize> {
        let with = |is_written| self.0.iter().filter(move |entry| entry.1 == is_written).map(|entry| entry.0);
        [self.0.len(), with(true).count()].into_iter().chain(with(true)).chain(with(false)).collect()
    }
}

fn of_object([address, kind]: [usize; 2]) -> (usize, bool) {
    (address, kind != DEPEND_IN)
}

#[derive(Default)]
struct Users {
    writer: Option<Arc<Event>>,
    /// Since that writer.
    readers: Vec<Arc<Event>>,
}

#[derive(Default)]
pub struct Order(HashMap<usize, Users>);

impl Order {
    pub fn predecessors(&self, dependences: &Dependences) -> Vec<Arc<Event>> {
        let mut events = Vec::new();
        for &(address, is_written) in &dependences.0 {
            let mut add = |users: &Users| {
                events.extend(users.writer.iter().chain(users.readers.iter().filter(|_| is_written)).cloned())
            };
            match address {
                ALL_MEMORY if is_written => self.0.values().for_each(add),
                _ => [address, ALL_MEMORY].iter().filter_map(|key| self.0.get(key)).for_each(&mut add),
            }
        }
        events
    }

    pub fn record(&mut self, dependences: &Dependences, done: &Arc<Event>) {
        for &(address, is_written) in &dependences.0 {
            let users = self.0.entry(address).or_default();
            if is_written {
                *users = Users { writer: Some(done.clone()), readers: Vec::new() };
            } else {
                users.readers.push(done.clone());
            }
        }
    }

    pub fn forget_finished(&mut self) {
        self.0.retain(|_, users| {
            users.writer.take_if(|writer| writer.has_happened());
            users.readers.retain(|reader| !reader.has_happened());
            users.writer.is_some() || !users.readers.is_empty()
        });
    }
}
