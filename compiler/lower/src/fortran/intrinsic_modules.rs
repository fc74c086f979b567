//! `iso_c_binding` and `iso_fortran_env`, which have no module files.

use ompc_parse::fortran::module_file::ModuleFile;
use ompc_source::Span;

use super::Lowering;
use super::scope::{Role, Scope, ScopeId};

#[rustfmt::skip]
const C_BINDING_INTEGERS: &[(&str, i64)] = &[
    ("c_signed_char", 1), ("c_short", 2), ("c_int", 4), ("c_long", 8), ("c_long_long", 8), ("c_size_t", 8),
    ("c_int8_t", 1), ("c_int16_t", 2), ("c_int32_t", 4), ("c_int64_t", 8), ("c_int128_t", 16),
    ("c_int_least8_t", 1), ("c_int_least16_t", 2), ("c_int_least32_t", 4), ("c_int_least64_t", 8),
    ("c_int_fast8_t", 1), ("c_int_fast16_t", 8), ("c_int_fast32_t", 8), ("c_int_fast64_t", 8),
    ("c_intmax_t", 8), ("c_intptr_t", 8), ("c_ptrdiff_t", 8), ("c_bool", 1), ("c_char", 1),
    ("c_float", 4), ("c_double", 8), ("c_long_double", 10), ("c_float128", 16),
    ("c_float_complex", 4), ("c_double_complex", 8), ("c_long_double_complex", 10),
];
#[rustfmt::skip]
const C_BINDING_OTHERS: &[&str] = &[
    "%c_ptr", "%c_funptr", "c_null_ptr", "c_null_funptr", "c_null_char", "c_new_line",
    "c_loc", "c_funloc", "c_associated", "c_f_pointer", "c_f_procpointer", "c_sizeof",
];
#[rustfmt::skip]
const ENVIRONMENT_INTEGERS: &[(&str, i64)] = &[
    ("int8", 1), ("int16", 2), ("int32", 4), ("int64", 8), ("real32", 4), ("real64", 8), ("real128", 16),
    ("logical8", 1), ("logical16", 2), ("logical32", 4), ("logical64", 8),
    ("input_unit", 5), ("output_unit", 6), ("error_unit", 0), ("iostat_end", -1), ("iostat_eor", -2),
    ("character_storage_size", 8), ("file_storage_size", 8), ("atomic_int_kind", 4), ("atomic_logical_kind", 4),
];
const ENVIRONMENT_OTHERS: &[&str] =
    &["integer_kinds", "real_kinds", "logical_kinds", "character_kinds", "numeric_storage_size"];

pub fn builtin_integer(name: &str) -> Option<i64> {
    C_BINDING_INTEGERS.iter().chain(ENVIRONMENT_INTEGERS).find(|(known, _)| *known == name).map(|&(_, value)| value)
}

pub fn is_intrinsic_module(name: &str) -> bool {
    matches!(name, "iso_c_binding" | "iso_fortran_env")
}

impl Lowering<'_, '_> {
    pub fn intrinsic_module(&mut self, name: &str) -> Option<ScopeId> {
        let (integers, others) = match name {
            "iso_c_binding" => (C_BINDING_INTEGERS, C_BINDING_OTHERS),
            "iso_fortran_env" => (ENVIRONMENT_INTEGERS, ENVIRONMENT_OTHERS),
            _ => return None,
        };
        let scope = self.new_scope(Scope::default());
        for key in integers.iter().map(|(key, _)| key).chain(others) {
            let entity = self.local_entity(scope, key, Span::default());
            entity.role = Role::Builtin(entity.name.clone());
        }
        Some(scope)
    }

    /// A module file describes what it took from `iso_c_binding` or the intrinsics as if that were ordinary.
    pub fn adopt_builtins(&mut self, scope: ScopeId, file: &ModuleFile) {
        for (key, (module, name)) in &file.origins {
            let is_c = &**module == "__iso_c_binding"
                && C_BINDING_OTHERS.iter().any(|other| *other.trim_start_matches('%') == **name);
            for key in [key.to_string(), format!("%{key}")].into_iter().filter(|_| is_c || &**module == "(intrinsic)") {
                if let Some(&id) = self.scopes[scope].names.get(&*key) {
                    self.entities[id].role = Role::Builtin(name.clone());
                }
            }
        }
    }
}
