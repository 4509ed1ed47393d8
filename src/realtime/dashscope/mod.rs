//! DashScope's realtime models.
