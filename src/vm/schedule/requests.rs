//! Scheduled calls and tasks: making, queueing and cancelling them.

use foldhash::HashMap;

use super::Schedule;
use super::callees::Callee;
use super::owners::{Owners, next_id};
use super::queue::Ticket;
use crate::objects::WorldId;
use crate::syntax::{Place, Symbol, Type};
use crate::value::{self, Charge, Handle, Heap, Result, Value, fail};
use crate::vm::Runtime;
use crate::vm::stack::Arguments;

pub enum Work {
    Call {
        callee: Callee,
        args: Arguments,
        period: Option<f64>,
        place: Option<Place>,
    },
    /// The stack has its fiber. It may be waiting for a `connection` to fire.
    Task {
        is_cancelled: bool,
        connection: Option<i32>,
    },
}

pub struct Request {
    pub id: i32,
    pub owner: Handle,
    /// Whose clock times it. That of no world is the VM's.
    pub world: WorldId,
    /// When it is due, or last was.
    pub due: f64,
    /// That of its ticket, while it is queued.
    pub serial: u64,
    pub is_queued: bool,
    pub work: Work,
    _charge: Charge,
}

impl Request {
    /// The name that a scheduled call will look up, if that is a symbol already.
    pub fn callee_name(&self) -> Option<Symbol> {
        match self.work {
            Work::Call { callee: Callee::Symbol(name), .. } => Some(name),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Requests {
    places: Vec<Option<Request>>,
    free: Vec<u32>,
    by_id: HashMap<i32, u32>,
    owners: Owners,

    last_id: i32,
    last_serial: u64,
    stale_tickets: usize,
}

impl Requests {
    #[inline]
    pub fn get(&mut self, place: u32) -> Option<&mut Request> {
        self.places.get_mut(place as usize)?.as_mut()
    }

    #[inline]
    pub fn at(&self, place: u32) -> Option<&Request> {
        self.places.get(place as usize)?.as_ref()
    }

    pub fn place_of(&self, id: i32) -> Option<u32> {
        self.by_id.get(&id).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    #[inline]
    pub fn is_valid(&self, ticket: &Ticket) -> bool {
        self.at(ticket.request)
            .is_some_and(|it| it.is_queued && it.serial == ticket.serial && it.due == ticket.due())
    }

    #[inline]
    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }
}

/// A delay under a millisecond counts as one.
pub fn delay(ms: f32) -> Result<f64> {
    if ms.is_nan() {
        fail!("a delay cannot be nan");
    }
    Ok(f64::from(ms).max(1.0))
}

/// Requests a call in `ms`, and every `ms` after that if `repeats`. Returns its id.
pub fn request_call(
    vm: &mut Runtime,
    target: Handle,
    ms: f32,
    callee: Callee,
    args: &[&Value],
    repeats: bool,
) -> Result<i32> {
    let delay = delay(ms)?;
    let copy = |&arg: &&Value| match arg.ty() {
        Type::Void => fail!("cannot pass a void result"),
        _ => value::owned(arg.clone(), &vm.heap),
    };
    let args = args.iter().map(copy).collect::<Result<Arguments>>()?;
    let place = vm
        .stack
        .active_calls()
        .find(|it| !it.function.role.is_hidden())
        .map(|it| it.function.code.place(it.pc));
    let bytes = args.len() * size_of::<Value>();
    let work = Work::Call { callee, args, period: repeats.then_some(delay), place };
    let (place, id) = add_request(vm, target, work, bytes)?;
    let serial = vm.schedule.requests.next_serial();
    vm.schedule.enqueue(place, serial, |now, _| now + delay);
    Ok(id)
}

impl Schedule {
    /// Each request, with its position. That of a task is what the stack knows it by.
    pub fn requests(&self) -> impl Iterator<Item = (u32, &Request)> {
        (0..).zip(&self.requests.places).filter_map(|(place, it)| Some((place, it.as_ref()?)))
    }

    /// The arguments of the scheduled calls.
    pub fn arguments(&self) -> impl Iterator<Item = &Value> {
        self.requests().flat_map(|(_, request)| match &request.work {
            Work::Call { args, .. } => &args[..],
            Work::Task { .. } => &[],
        })
    }

    #[inline]
    pub fn has_requests_of(&self, object: Handle) -> bool {
        self.requests.owners.has(object)
    }

    /// Queues a request. `due` is given the time on its timeline, and when it was last due.
    #[inline]
    pub(super) fn enqueue(&mut self, place: u32, serial: u64, due: impl FnOnce(f64, f64) -> f64) {
        let Some(request) = self.requests.get(place) else { return };
        let ticket =
            Ticket::new(due(self.clock.time_in(request.world), request.due), serial, place);
        (request.due, request.serial, request.is_queued) = (ticket.due(), serial, true);
        self.clock.queue_of(request.world).push(ticket);
    }

    /// Forgets a request. A task must have lost its fiber, or be about to.
    pub fn remove(&mut self, place: u32) -> Option<Request> {
        let requests = &mut self.requests;
        let request = requests.places.get_mut(place as usize)?.take()?;
        requests.free.push(place);
        requests.by_id.remove(&request.id);
        requests.owners.remove(request.owner, request.id);
        requests.stale_tickets += usize::from(request.is_queued);
        if requests.stale_tickets > requests.by_id.len() + 64 {
            requests.stale_tickets = 0;
            self.clock.queues().for_each(|queue| queue.retain(|ticket| requests.is_valid(ticket)));
        }
        Some(request)
    }

    /// Keeps the time that each of an object's requests has left, on another world's timeline.
    pub fn move_requests_of(&mut self, object: Handle, to: WorldId) {
        for id in self.requests.owners.ids_of(object) {
            let Some(place) = self.requests.place_of(id) else { continue };
            let serial = self.requests.next_serial();
            let Some(request) = self.requests.get(place) else { continue };
            let [old, new] = [request.world, to].map(|world| self.clock.time_in(world));
            (request.world, request.due) = (to, request.due + new - old);
            if request.is_queued {
                self.enqueue(place, serial, |_, due| due);
            }
        }
    }

    /// The request with an id, and its position.
    pub fn request(&self, id: i32) -> Option<(u32, &Request)> {
        let place = self.requests.place_of(id)?;
        Some((place, self.requests.at(place)?))
    }

    pub fn id_of_task(&self, task: u32) -> Option<i32> {
        self.requests.at(task).map(|request| request.id)
    }
}

/// Returns the request's place and its id.
pub fn add_request(
    vm: &mut Runtime,
    owner: Handle,
    work: Work,
    extra_bytes: usize,
) -> Result<(u32, i32)> {
    let _charge = Charge::new(&vm.heap, 2 * size_of::<Request>() + extra_bytes)?;
    let mut world = WorldId::NONE;
    if !owner.is_null() {
        vm.store.links_mut(owner)?;
        world = vm.store[owner].world;
    }
    let (requests, due) = (&mut vm.schedule.requests, vm.schedule.clock.time_in(world));
    requests.places.try_reserve(1).map_err(|_| Heap::exhausted())?;
    let id = next_id(&mut requests.last_id, |id| requests.by_id.contains_key(&id));
    let place = requests.free.pop().unwrap_or_else(|| {
        requests.places.push(None);
        requests.places.len() as u32 - 1
    });
    requests.places[place as usize] =
        Some(Request { id, owner, world, due, serial: 0, is_queued: false, work, _charge });
    requests.by_id.insert(id, place);
    requests.owners.add(owner, id);
    Ok((place, id))
}

/// An unknown id is ignored. A task that is running goes on as far as its next wait.
pub fn cancel_request(vm: &mut Runtime, id: i32) {
    let Some(place) = vm.schedule.requests.place_of(id) else { return };
    if let Some(Request { work: Work::Task { is_cancelled, .. }, .. }) =
        vm.schedule.requests.get(place)
        && vm.stack.waiting_fiber(place).is_none()
    {
        *is_cancelled = true;
    } else if let Some(Work::Task { connection, .. }) = vm.schedule.remove(place).map(|it| it.work)
    {
        connection.into_iter().for_each(|id| vm.task_stopped_listening(id));
        vm.stack.discard_task(place);
    }
}

pub fn cancel_requests_of(vm: &mut Runtime, object: Handle) {
    let ids = vm.schedule.requests.owners.ids_of(object);
    ids.into_iter().for_each(|id| cancel_request(vm, id));
}
