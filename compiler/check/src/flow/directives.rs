//! Device directives, and the copies of variables that constructs make.

use std::collections::{BTreeSet, HashMap};

use ompc_ir::MapKind;
use ompc_summary::{Block, Capture, Class, Device, DeviceKind, Expr, Kind, Place, VariableId};

use super::mapping::Piece;
use super::memory::{HazardKind, ObjectId, State, Value, View};
use super::races::Races;
use super::symbolic::Poly;
use super::{Kernel, Machine};
use crate::program::{Clause, Site};

/// Following a directive takes about as long as this many statements.
const DIRECTIVE_FUEL: usize = 20;

impl<'a> Machine<'a, '_> {
    pub fn directive(&mut self, directive: &'a Device) {
        let site = Site { unit: self.unit, directive };
        if self.kernel.is_some() {
            return self.block(&directive.body);
        }
        self.fuel = self.fuel.saturating_sub(DIRECTIVE_FUEL);
        let condition = directive.condition.as_ref().map_or(Some(1), |condition| self.integer(condition).constant());
        let device = directive.device.as_ref().map_or(self.default_device.clone(), |device| self.integer(device));
        let is_host = condition == Some(0) || device == self.host_device || device.constant() == Some(-1);
        if directive.has_dependences && !directive.is_deferred {
            self.wait();
        }
        let (pieces, partly_mapped) = self.pieces(site);
        if let Some(probe) = &mut self.probe {
            probe.has_directives = true;
            probe.mapped.extend(pieces.iter().map(|piece| piece.object));
            return self.with_captures(directive, |this, _| this.block(&directive.body));
        }
        if is_host {
            // A program that names the host as a device keeps a copy on each by design.
            pieces.iter().filter(|_| condition != Some(0)).for_each(|piece| self.memory.lose_object(piece.object));
            return self.with_captures(directive, |this, _| this.block(&directive.body));
        }
        let mut pieces: Vec<Piece> = pieces.into_iter().filter(|piece| self.check_section(piece)).collect();
        pieces.retain(|piece| {
            let state = self.memory.get(piece.object);
            let is_elsewhere = state.device.as_ref().is_some_and(|own| *own != device);
            let is_vague = piece.region.bytes.is_none() && piece.clause.item.position.is_some();
            if condition.is_none()
                || is_elsewhere
                || is_vague
                || state.is_many
                || piece.clause.item.is_opaque
                || self.program.shares_memory
            {
                self.memory.lose_object(piece.object);
            } else if !state.is_lost && (directive.kind != DeviceKind::Update || state.may_be_mapped) {
                self.memory.change(piece.object).device = Some(device.clone());
            }
            // An empty section is only looked up, and so is an array of no known size.
            !self.memory.get(piece.object).is_lost && piece.region.bytes.as_ref().is_some_and(|bytes| !bytes.is_empty())
        });
        match directive.kind {
            DeviceKind::Enter => self.enter_pieces(&pieces, false),
            DeviceKind::Exit => self.exit_pieces(&pieces, false),
            DeviceKind::Update => {
                pieces.iter().for_each(|piece| self.update_piece(piece, piece.clause.item.kind == MapKind::To))
            }
            DeviceKind::Data | DeviceKind::Region => {
                self.enter_pieces(&pieces, true);
                if directive.kind == DeviceKind::Data {
                    self.with_captures(directive, |this, _| this.block(&directive.body));
                } else {
                    // Where the region may run on the host, no access of it is evidence of anything.
                    let device = if condition.is_some() { device } else { self.symbols.fresh() };
                    self.run_region(site, device, partly_mapped, condition.is_some());
                }
                self.exit_pieces(&pieces, true);
            }
        }
        pieces.iter().for_each(|piece| self.fetch_dropped(piece));
    }

    /// The storage that a directive's items name, and the structures through which they are reached.
    fn pieces(&mut self, site: Site<'a>) -> (Vec<Piece<'a>>, Vec<ObjectId>) {
        let (mut pieces, mut holders, items) = (Vec::new(), Vec::new(), &site.directive.items);
        for item in items {
            // Its place may be one that cannot be found, such as the rows of an array of pointers.
            if let Some(root) = item.access.place.root().filter(|_| item.is_opaque && site.directive.is_openacc) {
                self.storage(root).into_iter().for_each(|view| self.memory.lose_object(view.object));
            }
            let Some(view) = self.view(&item.access.place) else { continue };
            let (clause, region, root) = (Clause { site, item }, self.region(&view), item.access.place.root());
            if item.access.place.is_in_member() {
                holders.extend(self.structures_on_the_way(&item.access.place));
            }
            let has_own_members =
                items.iter().any(|other| other.access.place.root() == root && other.access.place.is_in_member());
            if item.is_deep && (item.position.is_some() || !has_own_members) {
                let owned = self.owned_within(view.object, &region).into_iter();
                pieces.extend(owned.map(|(object, region)| Piece { clause, object, region, view: None }));
            }
            pieces.push(Piece { clause, object: view.object, region, view: Some(view) });
        }
        (pieces, holders)
    }

    fn structures_on_the_way(&mut self, mut place: &'a Place) -> Vec<ObjectId> {
        let mut objects = Vec::new();
        loop {
            place = match place {
                Place::Member { base, .. } => {
                    objects.extend(self.view(base).map(|view| view.object));
                    base
                }
                Place::Shaped(base, _) | Place::Part(base, _) => base,
                Place::Target { pointer, .. } if let Expr::Load(access) = &**pointer => &access.place,
                _ => return objects,
            };
        }
    }

    fn run_region(&mut self, site: Site<'a>, device: Poly, partly_mapped: Vec<ObjectId>, is_sure: bool) {
        let (branches, loops) = (self.branches.len(), self.loops.len());
        let (written_copies, written, races) = (HashMap::new(), BTreeSet::new(), Races::default());
        self.kernel = Some(Kernel { site, device, branches, loops, partly_mapped, written_copies, written, races });
        self.with_captures(site.directive, |this, copies| {
            if !is_sure {
                for (copy, _) in copies {
                    let pointers: Vec<Value> =
                        this.memory.get(*copy).slots.iter().map(|slot| slot.value.clone()).collect();
                    pointers.iter().for_each(|pointer| this.memory.lose(pointer));
                }
            }
            this.block(&site.directive.body);
            let Some(kernel) = this.kernel.take() else { return };
            this.is_reachable = true;
            // The two sides' values are kept as one, so what the device wrote is not known to either.
            for &object in &kernel.written {
                if !this.objects[object].is_on_device {
                    this.forget_values(&View::of(object, 1.into()), false);
                }
            }
            for (copy, original) in copies.iter().filter(|(copy, _)| !kernel.races.reported.contains(copy)) {
                if let (Some(original), Some(&(write, in_shared_loop))) = (original, kernel.written_copies.get(copy)) {
                    let region = this.region(original);
                    this.add_hazard(
                        original.object,
                        HazardKind::CopyWritten { region: site, in_shared_loop },
                        region,
                        write,
                    );
                }
            }
        });
    }

    /// `body` gets each copy, with its original if no clause asked for a copy of that scalar.
    fn with_captures(&mut self, directive: &'a Device, body: impl FnOnce(&mut Self, &[(ObjectId, Option<View<'a>>)])) {
        let (kept, mut copies) = (self.frames.last().map_or(0, |frame| frame.bound.len()), Vec::new());
        for &(id, capture) in &directive.captures {
            let (variable, original) = (self.variable(id), self.storage(id));
            if capture == Capture::OnDevice {
                let is_direct =
                    matches!(variable.kind, Kind::Plain(class) if class != Class::Pointer || variable.rank() > 0);
                let data = original.and_then(|view| if is_direct { Some(view) } else { self.pointee(&view, id) });
                data.iter().for_each(|data| self.blur(data));
                self.bind(id, None);
            } else if let Some(copy) = self.copy_variable(id, capture != Capture::Private) {
                let is_scalar = capture == Capture::Implicit && variable.kind != Kind::Plain(Class::Pointer);
                self.objects[copy].copy_of =
                    original.clone().filter(|_| capture != Capture::Private && matches!(variable.kind, Kind::Plain(_)));
                copies.push((copy, original.filter(|_| is_scalar)));
            }
        }
        body(self, &copies);
        self.unbind(kept);
    }

    fn pointee(&mut self, slot: &View<'a>, id: VariableId) -> Option<View<'a>> {
        if let Value::Pointer(view) = self.load(slot, self.variable(id).slot_class()) {
            Some((*view).clone())
        } else {
            None
        }
    }

    /// Makes the variable stand for a new object.
    fn copy_variable(&mut self, id: VariableId, keeps_value: bool) -> Option<ObjectId> {
        let (variable, original) = (self.variable(id), self.storage(id));
        let class = variable.slot_class();
        let value = original
            .as_ref()
            .filter(|_| keeps_value && class != Class::Owner)
            .map(|original| self.load(original, class));
        let copy = original.map(|original| {
            let object = self.new_object(State::default());
            View { object, members: [].into(), offset: Poly::default(), holder: None, ..original }
        });
        if let Some(copy) = &copy {
            self.store(copy, class, value.unwrap_or(Value::Unknown));
        }
        self.bind(id, copy.clone());
        copy.map(|copy| copy.object)
    }

    pub fn with_private(&mut self, variables: &'a [(VariableId, bool)], body: &'a Block) {
        let kept = self.frames.last().map_or(0, |frame| frame.bound.len());
        for &(id, keeps_value) in variables {
            if let (Some(original), true, Kind::Plain(class)) = (self.storage(id), keeps_value, self.variable(id).kind)
            {
                let span = self.kernel.as_ref().map(|kernel| kernel.site.directive.span);
                span.into_iter().for_each(|span| self.read(&original, class, span));
            }
            self.copy_variable(id, keeps_value);
        }
        self.block(body);
        self.unbind(kept);
    }
}
