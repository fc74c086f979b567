//! Directives of host code that are not device constructs, but may bear on them.

use ompc_parse::directive::{ClauseKind, Directive, Leaf};
use ompc_source::Fault;

use super::Context;
use crate::Result;

impl Context<'_, '_> {
    /// Notes a `requires` directive, and leaves the host compiler what concerns it.
    pub fn requires<E>(&mut self, directive: &Directive<E>, sentinel: &str) -> Result<()> {
        directive.check()?;
        if let Some(clause) = directive.find(ClauseKind::ReverseOffload) {
            return Err(Fault::unsupported(clause.span, "reverse offload"));
        }
        self.unit.plan.requires_unified_memory |= directive.find(ClauseKind::UnifiedSharedMemory).is_some();
        let order = directive.find(ClauseKind::AtomicDefaultMemOrder);
        self.atomics_are_ordered |= order.is_some_and(|clause| !clause.says("relaxed"));
        let rest = order.map_or_else(String::new, |clause| format!("{sentinel} requires {}", clause.text));
        self.unit.plan.replaced.push((directive.span, rest));
        Ok(())
    }

    /// Refuses what would change device code behind ompc's back, and what is no directive at all.
    pub fn check_host_directive<E>(&self, directive: &Directive<E>) -> Result<()> {
        let text = self.unit.source.slice(directive.span).to_ascii_lowercase();
        match directive.first() {
            Leaf::Unknown => directive.check(),
            Leaf::DeclareMapper => Err(Fault::unsupported(directive.span, "`declare mapper`")),
            Leaf::DeclareVariant | Leaf::BeginDeclareVariant => {
                Err(Fault::unsupported(directive.span, "`declare variant` in a file with device code"))
            }
            Leaf::Metadirective | Leaf::BeginMetadirective if text.contains("target") => {
                Err(Fault::unsupported(directive.span, "a `metadirective` that names `target`"))
            }
            _ => Ok(()),
        }
    }
}
