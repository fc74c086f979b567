//! Asks the back ends for line tables, with paths as the user wants them recorded.

use ompc_ir::{Flat, Location, Stmt, walk_mut};

use crate::LineTables;

impl LineTables {
    fn renamed(&self, path: &str) -> String {
        let mut maps = self.prefix_maps.iter().rev();
        maps.find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?))).unwrap_or_else(|| path.into())
    }

    pub(crate) fn apply(&self, flat: &mut Flat) {
        flat.source_folder = Some(self.renamed(&self.folder));
        let rename = |location: &mut Location| location.file = self.renamed(&location.file).into();
        for function in flat.module.functions.values_mut() {
            rename(&mut function.location);
            let Some(body) = &mut function.body else { continue };
            walk_mut(body, &mut |stmt| {
                if let Stmt::Line(location) = stmt {
                    rename(location);
                }
            });
        }
    }
}
