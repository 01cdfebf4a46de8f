"""Trained agents: saving, loading, acting, scoring, import and export."""
