//! The collision phase: which pairs are wanted, and which handlers each of them runs.

use std::rc::Rc;

use foldhash::HashMap;

use super::broad_phase::{self, Body};
use super::instances::{
    POSITION, active_instance, instance_chains, list_instances, mask_at, vector,
};
use crate::compile::FunctionName;
use crate::objects::ChainId;
use crate::syntax::{Symbol, SymbolMap, sym};
use crate::value::{Charge, Result, Value};
use crate::vm::Runtime;
use crate::vm::stack::Callable;

/// What the definitions of one epoch say.
#[derive(Default)]
struct Handlers {
    epoch: Option<u64>,
    /// The namespaces that have a handler for each target.
    seekers: Rc<SymbolMap<Vec<Symbol>>>,
    by_pair: HashMap<(ChainId, ChainId), Rc<[Callable]>>,
}

fn handlers(vm: &mut Runtime) -> &mut Handlers {
    let epoch = Some(vm.program.epoch());
    if vm.extension::<Handlers>().epoch != epoch {
        let mut seekers: SymbolMap<Vec<Symbol>> = SymbolMap::default();
        for (namespace, target) in
            vm.program.methods().names().filter_map(|name| name.namespace.zip(name.event_target))
        {
            seekers.entry(target).or_default().push(namespace);
        }
        *vm.extension() =
            Handlers { epoch, seekers: Rc::new(seekers), by_pair: HashMap::default() };
    }
    vm.extension()
}

pub fn run(vm: &mut Runtime) -> Result<()> {
    let wanted = handlers(vm).seekers.clone();
    if wanted.is_empty() {
        return Ok(());
    }
    let (mut instances, chains) = (Vec::new(), instance_chains(vm));
    list_instances(vm, &mut instances);
    let mut by_chain: Vec<Vec<Body>> =
        vec![Vec::new(); chains.last().map_or(0, |last| last.0 as usize + 1)];
    for (number, &object) in (0..).zip(&instances) {
        if let Some(cell) = active_instance(vm, object) {
            by_chain[vm.shapes[cell.shape].chain.0 as usize]
                .extend(mask_at(cell, vector(cell, POSITION)).map(|mask| (mask, number)));
        }
    }
    let (mut pairs, mut charge) = (Vec::new(), Charge::empty(&vm.heap));
    let player = vm.symbols.find(super::walls::PLAYER_CLASS).unwrap_or_default();
    for (target, seekers) in wanted.iter() {
        // The radius of a wall player is that of its orbit, and no mask.
        let bodies_with = |namespaces: &[Symbol]| -> Vec<Body> {
            let has_one = |order: &[Symbol]| {
                order.iter().any(|it| namespaces.contains(it)) && !order.contains(&player)
            };
            let lists = chains
                .iter()
                .filter(|&&chain| has_one(&vm.shapes[chain].order))
                .map(|chain| &by_chain[chain.0 as usize][..]);
            lists.collect::<Vec<_>>().concat()
        };
        vm.heap.check_stop()?;
        broad_phase::overlaps(
            &bodies_with(seekers),
            &bodies_with(&[*target]),
            &vm.heap,
            |seeker, other| {
                if seeker != other {
                    charge.reserve(&mut pairs, 1)?;
                    pairs.push(u64::from(seeker) << 32 | u64::from(other));
                }
                Ok(())
            },
        )?;
    }
    vm.heap.sort_by(&mut pairs, 1, u64::cmp)?;
    pairs.dedup();
    let mut last: Option<(_, Rc<[Callable]>)> = None;
    for (object, other) in pairs
        .into_iter()
        .map(|pair| (instances[(pair >> 32) as usize], instances[pair as u32 as usize]))
    {
        let chain_of = |vm: &Runtime, object| {
            active_instance(vm, object).map(|cell| vm.shapes[cell.shape].chain)
        };
        let Some(pair) = chain_of(vm, object).zip(chain_of(vm, other)) else { continue };
        vm.heap.check_stop()?;
        let key = (pair, vm.program.epoch());
        let known = match last.take().filter(|(known, _)| *known == key) {
            Some((_, known)) => known,
            None => handlers_for(vm, pair)?,
        };
        for handler in last.insert((key, known)).1.iter() {
            if active_instance(vm, object).and(active_instance(vm, other)).is_some() {
                vm.call_handler(handler, object, &[Value::Object(other)])?;
            }
        }
    }
    Ok(())
}

/// Those of the most specific targets that the other matches, in the order of its chain.
fn handlers_for(vm: &mut Runtime, pair: (ChainId, ChainId)) -> Result<Rc<[Callable]>> {
    if let Some(known) = handlers(vm).by_pair.get(&pair) {
        return Ok(known.clone());
    }
    let (mut found, mut hidden) = (Vec::new(), Vec::new());
    for &target in vm.shapes[pair.1].order.iter() {
        let name = |&namespace| FunctionName {
            event_target: Some(target),
            ..FunctionName::method(namespace, sym::ON_COLLISION)
        };
        if let Some(handler) = vm.shapes[pair.0]
            .order
            .iter()
            .find_map(|it| vm.program.methods().get(name(it)))
            .filter(|_| !hidden.contains(&target))
        {
            found.push(handler);
            hidden.extend(vm.program.namespaces().order(target, &vm.symbols)?);
        }
    }
    Ok(handlers(vm).by_pair.entry(pair).or_insert(found.into()).clone())
}
