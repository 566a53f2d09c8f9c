//! A wall's motion and shape, and how a point on an orbit meets it.

use std::f32::consts::TAU;

use glam::Vec2;

use super::parameters::{Param, Params};

/// A wall's limits, as its motion sees them.
#[derive(Clone, Copy)]
pub struct Track {
    inner: f32,
    outer: f32,
    /// 1 if the origin limit is the outer one, and otherwise -1.
    direction: f32,
}

impl Track {
    #[inline]
    pub fn of(params: &Params) -> Track {
        let (origin, extent) = (params.get(Param::LimitOrigin), params.get(Param::LimitExtent));
        let (inner, outer, direction) =
            if origin >= extent { (extent, origin, 1.0) } else { (origin, extent, -1.0) };
        Track { inner, outer, direction }
    }

    #[inline]
    pub fn moved(self, position: f32, speed: f32, frames: f32) -> f32 {
        position - frames * speed * self.direction
    }

    #[inline]
    pub fn holds(self, position: f32, thickness: f32) -> bool {
        (self.inner - thickness.abs() < position) & (position < self.outer + thickness.abs())
    }

    /// The radii of the lead and the rear.
    #[inline]
    pub fn edges(self, position: f32, thickness: f32) -> [f32; 2] {
        [position, position + thickness * self.direction].map(|radius| {
            let raised = if radius > self.inner { radius } else { self.inner };
            if raised < self.outer { raised } else { self.outer }
        })
    }
}

/// The angles of the origin side and the extent side.
#[inline]
pub fn angles(params: &Params) -> [f32; 2] {
    [Param::AngleOrigin, Param::AngleExtent]
        .map(|side| params.get(side) + params.get(Param::AngleOffset))
}

pub fn unit(angle: f32) -> Vec2 {
    let (sine, cosine) = libm::sincosf(angle);
    Vec2::new(cosine, sine)
}

/// For each vertex, whether it is on the rear, and whether on the extent side.
pub const CORNERS: [(usize, usize); 4] = [(0, 0), (0, 1), (1, 1), (1, 0)];

pub type Quad = [Vec2; 4];

/// Twice the area, negative if the corners go clockwise.
fn signed_area(quad: &Quad) -> f32 {
    (quad[2] - quad[0]).perp_dot(quad[3] - quad[1])
}

/// The border counts, so that nothing slips between two walls that share a side.
pub fn contains(quad: &Quad, point: Vec2) -> bool {
    [[0, 1, 2], [0, 2, 3]].into_iter().any(|corners| {
        let [a, b, c] = corners.map(|corner| quad[corner].as_dvec2());
        let (point, area) = (point.as_dvec2(), (b - a).perp_dot(c - a));
        // Adjoining walls work their shared side out separately, and may round it differently.
        let is_inside = |(from, to): (glam::DVec2, glam::DVec2)| {
            (to - from).perp_dot(point - from) * area.signum() >= -1e-4 * from.distance(to) * 0.5
        };
        area.abs() > 1e-6 && [(a, b), (b, c), (c, a)].into_iter().all(is_inside)
    })
}

/// How far a point on an orbit turns from `angle`, the way that `sign` says, before it enters.
pub fn entry(quad: &Quad, radius: f32, angle: f32, sign: f32) -> Option<f32> {
    let inward = Some(signed_area(quad)).filter(|area| area.abs() > 0.0)?.signum();
    let crossings = (0..4).flat_map(|corner| {
        let (from, along) =
            (quad[corner].as_dvec2(), (quad[(corner + 1) % 4] - quad[corner]).as_dvec2());
        let middle = -from.dot(along) / along.length_squared();
        let half = (middle * middle
            - (from.length_squared() - f64::from(radius).powi(2)) / along.length_squared())
        .sqrt();
        let points =
            [middle - half, middle + half].into_iter().filter(|part| (0.0..=1.0).contains(part));
        let points = points.map(move |part| (from + along * part).as_vec2());
        points.filter(move |point| along.as_vec2().perp_dot(point.perp() * sign) * inward > 0.0)
    });
    // A point that is right on the border has nowhere to go, and not a whole turn.
    let turn_to = |point: Vec2| {
        (((libm::atan2f(point.y, point.x) - angle) * sign + 1e-5).rem_euclid(TAU) - 1e-5).max(0.0)
    };
    crossings.map(turn_to).min_by(f32::total_cmp)
}
