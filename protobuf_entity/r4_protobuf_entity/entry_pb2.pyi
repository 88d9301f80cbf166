from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Entry(_message.Message):
    __slots__ = ("entry_id", "url", "created_at", "published_at", "title", "author", "feed_id", "feed_url", "image_url", "keyword_list", "language", "embedding", "recall_point", "published_at_timestamp")
    ENTRY_ID_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_AT_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    FEED_ID_FIELD_NUMBER: _ClassVar[int]
    FEED_URL_FIELD_NUMBER: _ClassVar[int]
    IMAGE_URL_FIELD_NUMBER: _ClassVar[int]
    KEYWORD_LIST_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    EMBEDDING_FIELD_NUMBER: _ClassVar[int]
    RECALL_POINT_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_AT_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    entry_id: str
    url: str
    created_at: int
    published_at: int
    title: str
    author: str
    feed_id: str
    feed_url: str
    image_url: str
    keyword_list: _containers.RepeatedScalarFieldContainer[str]
    language: str
    embedding: bytes
    recall_point: float
    published_at_timestamp: int
    def __init__(self, entry_id: _Optional[str] = ..., url: _Optional[str] = ..., created_at: _Optional[int] = ..., published_at: _Optional[int] = ..., title: _Optional[str] = ..., author: _Optional[str] = ..., feed_id: _Optional[str] = ..., feed_url: _Optional[str] = ..., image_url: _Optional[str] = ..., keyword_list: _Optional[_Iterable[str]] = ..., language: _Optional[str] = ..., embedding: _Optional[bytes] = ..., recall_point: _Optional[float] = ..., published_at_timestamp: _Optional[int] = ...) -> None: ...

class EntryList(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ...) -> None: ...

class RawEntryList(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, entries: _Optional[_Iterable[bytes]] = ...) -> None: ...

class MergedEntryList(_message.Message):
    __slots__ = ("entries",)
    class Columns(_message.Message):
        __slots__ = ("entry_id", "url", "created_at", "title", "author", "feed_id", "feed_url", "image_url", "keyword_list", "language", "embedding", "published_at_timestamp")
        ENTRY_ID_FIELD_NUMBER: _ClassVar[int]
        URL_FIELD_NUMBER: _ClassVar[int]
        CREATED_AT_FIELD_NUMBER: _ClassVar[int]
        TITLE_FIELD_NUMBER: _ClassVar[int]
        AUTHOR_FIELD_NUMBER: _ClassVar[int]
        FEED_ID_FIELD_NUMBER: _ClassVar[int]
        FEED_URL_FIELD_NUMBER: _ClassVar[int]
        IMAGE_URL_FIELD_NUMBER: _ClassVar[int]
        KEYWORD_LIST_FIELD_NUMBER: _ClassVar[int]
        LANGUAGE_FIELD_NUMBER: _ClassVar[int]
        EMBEDDING_FIELD_NUMBER: _ClassVar[int]
        PUBLISHED_AT_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
        entry_id: _containers.RepeatedScalarFieldContainer[str]
        url: _containers.RepeatedScalarFieldContainer[str]
        created_at: _containers.RepeatedScalarFieldContainer[int]
        title: _containers.RepeatedScalarFieldContainer[str]
        author: _containers.RepeatedScalarFieldContainer[str]
        feed_id: _containers.RepeatedScalarFieldContainer[str]
        feed_url: _containers.RepeatedScalarFieldContainer[str]
        image_url: _containers.RepeatedScalarFieldContainer[str]
        keyword_list: _containers.RepeatedScalarFieldContainer[str]
        language: _containers.RepeatedScalarFieldContainer[str]
        embedding: _containers.RepeatedScalarFieldContainer[bytes]
        published_at_timestamp: _containers.RepeatedScalarFieldContainer[int]
        def __init__(self, entry_id: _Optional[_Iterable[str]] = ..., url: _Optional[_Iterable[str]] = ..., created_at: _Optional[_Iterable[int]] = ..., title: _Optional[_Iterable[str]] = ..., author: _Optional[_Iterable[str]] = ..., feed_id: _Optional[_Iterable[str]] = ..., feed_url: _Optional[_Iterable[str]] = ..., image_url: _Optional[_Iterable[str]] = ..., keyword_list: _Optional[_Iterable[str]] = ..., language: _Optional[_Iterable[str]] = ..., embedding: _Optional[_Iterable[bytes]] = ..., published_at_timestamp: _Optional[_Iterable[int]] = ...) -> None: ...
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: MergedEntryList.Columns
    def __init__(self, entries: _Optional[_Union[MergedEntryList.Columns, _Mapping]] = ...) -> None: ...

class RecallFile(_message.Message):
    __slots__ = ("entries", "format", "model_name", "languages", "also_read")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    MODEL_NAME_FIELD_NUMBER: _ClassVar[int]
    LANGUAGES_FIELD_NUMBER: _ClassVar[int]
    ALSO_READ_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    format: int
    model_name: str
    languages: _containers.RepeatedScalarFieldContainer[str]
    also_read: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., format: _Optional[int] = ..., model_name: _Optional[str] = ..., languages: _Optional[_Iterable[str]] = ..., also_read: _Optional[_Iterable[str]] = ...) -> None: ...

class WireEntry(_message.Message):
    __slots__ = ("entry_id", "url", "created_at", "published_at", "title", "author", "feed_id", "feed_url", "image_url", "keyword_list", "language", "bert_v2", "recall_point", "published_at_timestamp", "bert_v3")
    ENTRY_ID_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_AT_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    FEED_ID_FIELD_NUMBER: _ClassVar[int]
    FEED_URL_FIELD_NUMBER: _ClassVar[int]
    IMAGE_URL_FIELD_NUMBER: _ClassVar[int]
    KEYWORD_LIST_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    BERT_V2_FIELD_NUMBER: _ClassVar[int]
    RECALL_POINT_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_AT_TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
    BERT_V3_FIELD_NUMBER: _ClassVar[int]
    entry_id: str
    url: str
    created_at: int
    published_at: int
    title: str
    author: str
    feed_id: str
    feed_url: str
    image_url: str
    keyword_list: _containers.RepeatedScalarFieldContainer[str]
    language: str
    bert_v2: bytes
    recall_point: float
    published_at_timestamp: int
    bert_v3: bytes
    def __init__(self, entry_id: _Optional[str] = ..., url: _Optional[str] = ..., created_at: _Optional[int] = ..., published_at: _Optional[int] = ..., title: _Optional[str] = ..., author: _Optional[str] = ..., feed_id: _Optional[str] = ..., feed_url: _Optional[str] = ..., image_url: _Optional[str] = ..., keyword_list: _Optional[_Iterable[str]] = ..., language: _Optional[str] = ..., bert_v2: _Optional[bytes] = ..., recall_point: _Optional[float] = ..., published_at_timestamp: _Optional[int] = ..., bert_v3: _Optional[bytes] = ...) -> None: ...

class WireEntryList(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[WireEntry]
    def __init__(self, entries: _Optional[_Iterable[_Union[WireEntry, _Mapping]]] = ...) -> None: ...
