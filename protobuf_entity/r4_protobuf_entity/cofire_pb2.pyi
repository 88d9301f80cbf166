from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Stage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENTRY: _ClassVar[Stage]
    PRODUCT: _ClassVar[Stage]
    USER: _ClassVar[Stage]
ENTRY: Stage
PRODUCT: Stage
USER: Stage

class Rating(_message.Message):
    __slots__ = ("user_id", "product_id", "score")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    PRODUCT_ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    product_id: str
    score: float
    def __init__(self, user_id: _Optional[str] = ..., product_id: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...

class Features(_message.Message):
    __slots__ = ("v", "bias")
    V_FIELD_NUMBER: _ClassVar[int]
    BIAS_FIELD_NUMBER: _ClassVar[int]
    v: _containers.RepeatedScalarFieldContainer[float]
    bias: float
    def __init__(self, v: _Optional[_Iterable[float]] = ..., bias: _Optional[float] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("u", "p")
    U_FIELD_NUMBER: _ClassVar[int]
    P_FIELD_NUMBER: _ClassVar[int]
    u: Features
    p: Features
    def __init__(self, u: _Optional[_Union[Features, _Mapping]] = ..., p: _Optional[_Union[Features, _Mapping]] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("u", "p")
    U_FIELD_NUMBER: _ClassVar[int]
    P_FIELD_NUMBER: _ClassVar[int]
    u: Features
    p: Features
    def __init__(self, u: _Optional[_Union[Features, _Mapping]] = ..., p: _Optional[_Union[Features, _Mapping]] = ...) -> None: ...

class Message(_message.Message):
    __slots__ = ("stage", "rating", "f", "iters")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    RATING_FIELD_NUMBER: _ClassVar[int]
    F_FIELD_NUMBER: _ClassVar[int]
    ITERS_FIELD_NUMBER: _ClassVar[int]
    stage: Stage
    rating: Rating
    f: Features
    iters: int
    def __init__(self, stage: _Optional[_Union[Stage, str]] = ..., rating: _Optional[_Union[Rating, _Mapping]] = ..., f: _Optional[_Union[Features, _Mapping]] = ..., iters: _Optional[int] = ...) -> None: ...
