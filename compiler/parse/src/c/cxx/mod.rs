//! What C++ adds. This parser reads the part that is like C. tree-sitter outlines the rest, which is host code, to find
//! what it declares and where its directives are. The namespaces of system headers are not read at all.

mod bases;
mod classes;
mod expr;
mod items;
mod outline;
mod qualified;
mod skipping;

use ompc_source::{Fault, Span};

use super::ast::BaseType;

/// What only host code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Template,
    TemplateParameter,
    Lambda,
    Capture,
    Binding,
    MemberFunction,
    Member,
    Class,
    Constructor,
    Exception,
    Allocation,
    RangeLoop,
    RuntimeType,
    /// Its declaration could not be read.
    Unread,
}

impl Feature {
    /// `name` is empty where there is none to give.
    pub fn refusal(self, name: &str, span: Span) -> Fault {
        const POINTER: &str =
            "take a pointer to its data before the region, as in `double *p = v.data();`, and map `p[0:n]`";
        const COPY: &str = "copy it to a local variable of a plain type before the region, and use that";
        let (what, way_round) = match self {
            Feature::Template => {
                ("the template", "write an ordinary function or struct for the types that the region uses")
            }
            Feature::TemplateParameter => {
                ("the template parameter", "move the region to an ordinary function, with an overload for each type")
            }
            Feature::Lambda => ("a lambda", "write an ordinary function, and pass it what the lambda captures"),
            Feature::Capture => ("the lambda's capture", COPY),
            Feature::Binding => ("a structured binding", COPY),
            Feature::MemberFunction => {
                ("the member function", "call it before the region and keep the result, or write an ordinary function")
            }
            Feature::Member => ("the class member", COPY),
            Feature::Class => ("the type", POINTER),
            Feature::Constructor => (
                "making or copying",
                "it has a constructor, destructor or assignment operator; use a plain struct, or a pointer to it",
            ),
            Feature::Exception => ("an exception", "set a mapped flag, and throw after the region"),
            Feature::Allocation => ("the operator", "use `malloc` and `free`, or allocate before the region"),
            Feature::RangeLoop => ("a range-based `for`", "count through the elements with an index"),
            Feature::RuntimeType => ("the operator", "find the type before the region"),
            Feature::Unread => {
                ("the name", "ompc reads only the declarations that C could have; declare a plain copy of it")
            }
        };
        let name = if name.is_empty() { String::new() } else { format!(" `{}`", name.trim_start_matches("::")) };
        Fault::unsupported(span, format!("{what}{name} in device code")).with_note(way_round)
    }
}

/// The integer types of namespace `std`, on LP64 Linux.
pub(super) fn library_type(word: &str) -> Option<BaseType> {
    let stem = word.strip_suffix("_t")?;
    let (stem, signed) = stem.strip_prefix('u').map_or((stem, true), |stem| (stem, false));
    Some(match stem {
        "size" => BaseType::Long { signed: false },
        "int8" | "int_least8" | "int_fast8" => BaseType::Char { signed: Some(signed) },
        "int16" | "int_least16" => BaseType::Short { signed },
        "int32" | "int_least32" => BaseType::Int { signed },
        "int64" | "int_least64" | "int_fast16" | "int_fast32" | "int_fast64" | "intptr" | "intmax" | "ptrdiff" => {
            BaseType::Long { signed }
        }
        _ => return None,
    })
}
