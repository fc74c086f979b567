//! The mathematical functions, with C's meanings.

use crate::Type;

macro_rules! math_functions {
    ($($variant:ident $name:literal $arity:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum MathFn { $($variant,)* }

        impl MathFn {
            pub const ALL: &[MathFn] = &[$(MathFn::$variant,)*];

            /// The name of the `double` function in math.h.
            pub fn name(self) -> &'static str {
                match self { $(MathFn::$variant => $name,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(MathFn::$variant => $arity,)* }
            }
        }
    };
}

math_functions! {
    Fabs "fabs" 1, Sqrt "sqrt" 1, Cbrt "cbrt" 1, Fma "fma" 3, Copysign "copysign" 2,
    Floor "floor" 1, Ceil "ceil" 1, Trunc "trunc" 1, Round "round" 1, Rint "rint" 1,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1, Atan2 "atan2" 2,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1, Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1,
    Exp "exp" 1, Exp2 "exp2" 1, Exp10 "exp10" 1, Expm1 "expm1" 1,
    Log "log" 1, Log2 "log2" 1, Log10 "log10" 1, Log1p "log1p" 1, Pow "pow" 2, Hypot "hypot" 2,
    Erf "erf" 1, Erfc "erfc" 1, Tgamma "tgamma" 1, Lgamma "lgamma" 1,
    Fmod "fmod" 2, Remainder "remainder" 2, Fdim "fdim" 2, Nextafter "nextafter" 2,
    Ldexp "ldexp" 2, Ilogb "ilogb" 1,
}

impl MathFn {
    pub fn from_name(name: &str) -> Option<MathFn> {
        MathFn::ALL.iter().copied().find(|function| function.name() == name)
    }

    /// The type of an argument, when the function works in `float`.
    pub fn argument(self, index: usize, float: Type) -> Type {
        if self == MathFn::Ldexp && index == 1 { Type::I32 } else { float }
    }

    pub fn result(self, float: Type) -> Type {
        if self == MathFn::Ilogb { Type::I32 } else { float }
    }
}
