"""Why a row got its answer: each column's contribution. Nothing imports this until a reason is asked for."""
