//! What scripts may use. The build and the host share it.

use dsvm::{BindingError, Engine, Expose};

#[derive(Expose)]
#[repr(C)]
pub struct Item {
    pub clicks: f64,
    pub age_hours: f64,
    pub views: i32,
}

pub fn engine() -> Result<Engine, BindingError> {
    let mut engine = Engine::new();
    engine.expose::<Item>()?.register("boost", |score: f64| 2.0 * score)?;
    Ok(engine)
}
