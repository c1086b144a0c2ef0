"""The kinds of component that a mixture can hold."""
