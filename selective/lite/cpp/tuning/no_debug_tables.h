// Comes before the loader and the module, which then neither read nor print a model's debug tables.
#undef SYMBOLICATE_MOBILE_DEBUG_HANDLE
