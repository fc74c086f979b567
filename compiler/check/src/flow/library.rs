//! What the C library, MPI, OpenMP's and OpenACC's routines do to their arguments. None holds a directive.

use std::rc::Rc;

use ompc_abi::openacc::routine;
use ompc_summary::{Call, Callee, Class};

use super::Machine;
use super::memory::{State, Value, View};
use super::symbolic::Poly;

#[derive(Clone, Copy)]
enum Length {
    /// The product of these arguments, in bytes.
    Product(&'static [usize]),
    Unknown,
}

use Length::*;

/// Each routine's argument that is read and the one that is written, if any, and how much of them.
#[rustfmt::skip]
const TRANSFERS: &[(&str, Option<usize>, Option<usize>, Length)] = &[
    ("memcpy memmove", Some(1), Some(0), Product(&[2])),
    ("memset", None, Some(0), Product(&[2])),
    ("fwrite", Some(0), None, Product(&[1, 2])),
    ("fread", None, Some(0), Product(&[1, 2])),
    ("write pwrite", Some(1), None, Product(&[2])),
    ("memcmp", Some(0), None, Product(&[2])),
    ("qsort", Some(0), Some(0), Product(&[1, 2])),
    ("random_number", None, Some(0), Unknown),
    ("mpi_send mpi_isend mpi_ssend mpi_bsend mpi_rsend mpi_sendrecv", Some(0), None, Unknown),
    ("mpi_recv mpi_irecv", None, Some(0), Unknown),
    ("mpi_reduce mpi_allreduce mpi_gather mpi_allgather mpi_alltoall", Some(0), None, Unknown),
];

pub fn knows(call: &Call) -> bool {
    let name = call.name.to_ascii_lowercase();
    call.callee == Callee::Library || name.starts_with("mpi_") || name.starts_with("omp_") || routine(&name).is_some()
}

impl<'a> Machine<'a, '_> {
    pub fn call_library(&mut self, call: &'a Call, values: &[Value<'a>]) -> Value<'a> {
        let name = call.name.to_ascii_lowercase();
        let product = |positions: &[usize]| {
            positions.iter().try_fold(Poly::from(1), |product, &at| {
                if let Value::Integer(factor) = values.get(at)? { product.times(factor) } else { None }
            })
        };
        if let Some(name) = routine(&name) {
            return self.call_openacc(name, values);
        }
        match &*name {
            "malloc" | "omp_alloc" => return self.heap_object(product(&[0])),
            "calloc" => return self.heap_object(product(&[0, 1])),
            "aligned_alloc" | "memalign" => return self.heap_object(product(&[1])),
            "free" | "omp_free" | "realloc" => {
                call.arguments.iter().zip(values).take(1).for_each(|(argument, value)| self.free(value, argument.span));
                return if name == "realloc" { self.heap_object(product(&[1])) } else { Value::Unknown };
            }
            "exit" | "abort" | "_exit" | "__assert_fail" | "unreachable" | "mpi_abort" | "longjmp" => {
                self.is_reachable = false
            }
            "expect" => return values.first().cloned().unwrap_or(Value::Unknown),
            "omp_get_default_device" => return Value::Integer(self.default_device.clone()),
            "omp_get_initial_device" | "omp_get_num_devices" => return Value::Integer(self.host_device.clone()),
            "omp_set_default_device" => {
                let number = match values.first() {
                    Some(Value::Pointer(view)) => self.load(view, Class::Integer),
                    other => other.cloned().unwrap_or(Value::Unknown),
                };
                self.default_device = if let Value::Integer(number) = number { number } else { self.symbols.fresh() };
                return Value::Unknown;
            }
            "omp_target_is_present" | "omp_target_is_accessible" => return Value::Unknown,
            "omp_set_lock" | "omp_set_nest_lock" | "omp_test_lock" => self.note_unseen_device_code(),
            _ if name.starts_with("omp_target_") || name == "omp_get_mapped_ptr" => {
                values.iter().for_each(|value| self.memory.lose(value))
            }
            _ => {}
        }
        let transfer = TRANSFERS.iter().find(|(names, ..)| names.split(' ').any(|own| own == name));
        let (read, written, length) =
            transfer.map_or((None, None, Unknown), |&(_, read, written, length)| (read, written, length));
        let mut buffers = Vec::new();
        for (at, (argument, value)) in call.arguments.iter().zip(values).enumerate() {
            let Value::Pointer(view) = value else { continue };
            let buffer = match length {
                Product(positions) if let Some(bytes) = product(positions) => {
                    View { element_size: bytes, dimensions: Vec::new(), ..(**view).clone() }
                }
                _ if !view.is_element() && self.program.units[self.unit].is_fortran() => (**view).clone(),
                // At least the first byte.
                _ => View { element_size: 1.into(), dimensions: Vec::new(), ..(**view).clone() },
            };
            if read == Some(at) || name == "memcmp" {
                self.read(&buffer, Class::Number, argument.span);
            }
            buffers.push((at, argument, view, buffer));
        }
        for (at, argument, view, buffer) in buffers {
            let only_reads = argument.is_input
                || read == Some(at) && written != read
                || name.ends_with("printf") && !name.starts_with('s');
            if only_reads {
                self.note_costs(view.object, &super::region::Region::anywhere(), None);
                continue;
            }
            if written != Some(at) || buffer.element_size == 1.into() {
                self.blur(view);
            }
            if written == Some(at) {
                self.write(&buffer, Class::Number, argument.span);
            }
            self.forget_values(view, true);
        }
        // A result may point into an argument.
        if call.callee == Callee::Library && (name.starts_with("str") && name.ends_with("chr") || name == "bsearch") {
            values.iter().for_each(|value| self.memory.lose(value));
        }
        Value::Unknown
    }

    /// Data that a routine maps or copies is not followed any further.
    fn call_openacc(&mut self, name: &str, values: &[Value<'a>]) -> Value<'a> {
        if ["set_device", "init", "shutdown"].iter().any(|start| name.starts_with(start)) {
            self.default_device = self.symbols.fresh();
        }
        // Fortran passes a queue's or a device's number by reference too.
        let takes_data = !["get_", "set_", "wait", "async_", "on_device"].iter().any(|start| name.starts_with(start));
        values.iter().filter(|_| takes_data).for_each(|value| self.memory.lose(value));
        if self.kernel.is_none() && (takes_data || name.starts_with("wait") || name.starts_with("async_")) {
            self.wait();
        }
        Value::Unknown
    }

    fn heap_object(&mut self, size: Option<Poly>) -> Value<'a> {
        size.iter().for_each(|size| self.symbols.note_size(size));
        Value::Pointer(Rc::new(View::of(self.new_object(State { size, ..State::default() }), 1.into())))
    }
}
