//! The assertions with which a C++ compiler confirms the types that ompc assumed.

use std::collections::BTreeSet;

use ompc_lower::plan::{Assumption, HostPlan, TypeCheck};

use crate::c::static_assert;

/// Each `@` is the prefix. Adding both qualifiers to a type makes its own of no account.
const PRELUDE: &str = "\
template <class A, class B> struct @same { enum { value = 0 }; };
template <class A> struct @same<A, A> { enum { value = 1 }; };
template <class T> struct @shape { enum { pointer = 0 }; static const unsigned long length = 0; };
template <class T> struct @shape<T *const volatile> { enum { pointer = 1 }; static const unsigned long length = 0; };
template <class T> struct @shape<T *const volatile __restrict__> : @shape<T *const volatile> {};
template <class T, unsigned long N> struct @shape<T[N]> { enum { pointer = 0 }; static const unsigned long length = N; };
static inline long long @bits(double real) { long long bits; __builtin_memcpy(&bits, &real, 8); return bits; }
static inline long long @bits(float real) { unsigned bits; __builtin_memcpy(&bits, &real, 4); return bits; }
";

/// Whether a class has a member `#` of any kind, which then makes that name ambiguous in a class with one more base.
const MEMBER_TEST: &str = "\
template <class @T> struct @has_# {
  struct @other { int #; };
  struct @both : @other, @T {};
  template <class @U> static char @test(decltype(&@U::#));
  template <class @U> static long @test(...);
  enum { value = sizeof(@test<@both>(0)) != 1 };
};
";

pub fn prelude(plan: &HostPlan) -> String {
    let checks = plan.sites.iter().flat_map(|site| &site.type_checks);
    let words: BTreeSet<_> =
        checks.filter(|it| matches!(it.assumption, Assumption::NoMemberOf(_))).map(|it| &it.object).collect();
    let tests: String = words.into_iter().map(|word| MEMBER_TEST.replace('#', word)).collect();
    [PRELUDE, &tests].concat().replace('@', &plan.prefix)
}

pub fn assertion(TypeCheck { object, assumption }: &TypeCheck, plan: &HostPlan) -> String {
    let (prefix, ty) = (&plan.prefix, format!("const volatile __typeof__({object})"));
    let (condition, what) = match assumption {
        Assumption::Exactly(name) => {
            (format!("{prefix}same<{ty}, const volatile {name}>::value"), format!("of type {name}"))
        }
        Assumption::NoMemberOf(base) => {
            let base = base.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join(" ");
            let message = format!("ompc did not see that {object} is a member of {base}; copy it to a local variable");
            return static_assert(plan, &format!("!{prefix}has_{object}<{base}>::value"), &message);
        }
        Assumption::Enum => (format!("__is_enum({ty})"), "an enum".into()),
        Assumption::Pointer => (format!("{prefix}shape<{ty}>::pointer"), "a pointer".into()),
        Assumption::Array(length) => {
            (format!("{prefix}shape<{ty}>::length == {length}"), format!("an array of {length}"))
        }
        Assumption::Record { is_plain } => {
            let copies =
                if *is_plain { format!(" && __is_trivially_copyable(__typeof__({object}))") } else { String::new() };
            (format!("(__is_class({ty}) || __is_union({ty})){copies}"), "a plain struct".into())
        }
        // C++ counts fewer values as constants than ompc can work out.
        Assumption::Value(value) => (
            format!("__builtin_constant_p({object}) ? (unsigned long long)({object}) == {}ULL : true", *value as u64),
            value.to_string(),
        ),
    };
    static_assert(
        plan,
        &condition,
        &format!("ompc took {object} to be {what}; write out its type, or copy it to a variable that has one"),
    )
}
