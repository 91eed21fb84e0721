//! LLM tools behind one gate.
