"""Imported on an emulated machine, it logs the shape of each argument that ctypes hands to NVML or CUDA."""

import ctypes
import json
import os

look_up = ctypes.CDLL.__getitem__


def type_shape(kind):
    if issubclass(kind, ctypes.Structure):
        members = {name: [getattr(kind, name).offset, getattr(kind, name).size] for name, *_rest in kind._fields_}
        return {"size": ctypes.sizeof(kind), "members": members}
    if issubclass(kind, (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p)):
        return {"to": None}
    return type_shape(kind._type_) if issubclass(kind, ctypes.Array) else ctypes.sizeof(kind)


def shape(argument):
    if argument is None:
        return {"to": None}
    if isinstance(argument, bytes):
        return {"to": 1}
    if isinstance(argument, int):
        return ctypes.sizeof(ctypes.c_int)  # whatever the function expects
    if hasattr(argument, "_obj"):  # from byref()
        return {"to": type_shape(type(argument._obj))}
    own = type_shape(type(argument))
    return {"to": own} if isinstance(argument, ctypes.Array) else own


def record(result, function, arguments):
    version = getattr(getattr(arguments[-1], "_obj", None), "version", 0) if arguments else 0
    call = {"name": function.__name__, "shapes": [shape(one) for one in arguments], "version": version >> 24}
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write(f"{json.dumps(call)}\n")
    return result


def watched(library, name):
    function = look_up(library, name)
    if name.startswith(("nvml", "cu")):
        function.errcheck = record
    return function


ctypes.CDLL.__getitem__ = watched
