//! The analyses that keep borrows valid, and `const` globals unchanged. They see only the checked
//! tree, so they cover whatever is lowered to it.

pub mod escape;
mod frozen;
pub mod growth;
pub mod whole_program;
