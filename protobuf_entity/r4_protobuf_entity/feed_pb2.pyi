from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Feed(_message.Message):
    __slots__ = ("feed_id", "feed_url", "site_url", "title", "description", "language", "icon_content", "status", "reading", "likes", "followers", "last_modify_time", "icon_type")
    FEED_ID_FIELD_NUMBER: _ClassVar[int]
    FEED_URL_FIELD_NUMBER: _ClassVar[int]
    SITE_URL_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    ICON_CONTENT_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    LIKES_FIELD_NUMBER: _ClassVar[int]
    FOLLOWERS_FIELD_NUMBER: _ClassVar[int]
    LAST_MODIFY_TIME_FIELD_NUMBER: _ClassVar[int]
    ICON_TYPE_FIELD_NUMBER: _ClassVar[int]
    feed_id: str
    feed_url: str
    site_url: str
    title: str
    description: str
    language: str
    icon_content: str
    status: int
    reading: int
    likes: int
    followers: int
    last_modify_time: int
    icon_type: str
    def __init__(self, feed_id: _Optional[str] = ..., feed_url: _Optional[str] = ..., site_url: _Optional[str] = ..., title: _Optional[str] = ..., description: _Optional[str] = ..., language: _Optional[str] = ..., icon_content: _Optional[str] = ..., status: _Optional[int] = ..., reading: _Optional[int] = ..., likes: _Optional[int] = ..., followers: _Optional[int] = ..., last_modify_time: _Optional[int] = ..., icon_type: _Optional[str] = ...) -> None: ...

class FullPackage(_message.Message):
    __slots__ = ("provider", "feed_name", "feeds")
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    FEED_NAME_FIELD_NUMBER: _ClassVar[int]
    FEEDS_FIELD_NUMBER: _ClassVar[int]
    provider: str
    feed_name: str
    feeds: _containers.RepeatedCompositeFieldContainer[Feed]
    def __init__(self, provider: _Optional[str] = ..., feed_name: _Optional[str] = ..., feeds: _Optional[_Iterable[_Union[Feed, _Mapping]]] = ...) -> None: ...

class IncrementPackage(_message.Message):
    __slots__ = ("provider", "feed_name", "from_time", "end_time", "interval", "feed_operations", "feed_name_operations")
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    FEED_NAME_FIELD_NUMBER: _ClassVar[int]
    FROM_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    FEED_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    FEED_NAME_OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    provider: str
    feed_name: str
    from_time: int
    end_time: int
    interval: int
    feed_operations: _containers.RepeatedCompositeFieldContainer[FeedOperation]
    feed_name_operations: _containers.RepeatedCompositeFieldContainer[FeedNameOperation]
    def __init__(self, provider: _Optional[str] = ..., feed_name: _Optional[str] = ..., from_time: _Optional[int] = ..., end_time: _Optional[int] = ..., interval: _Optional[int] = ..., feed_operations: _Optional[_Iterable[_Union[FeedOperation, _Mapping]]] = ..., feed_name_operations: _Optional[_Iterable[_Union[FeedNameOperation, _Mapping]]] = ...) -> None: ...

class FeedOperation(_message.Message):
    __slots__ = ("id", "action", "time", "data", "feed_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    FEED_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    action: str
    time: int
    data: str
    feed_id: str
    def __init__(self, id: _Optional[str] = ..., action: _Optional[str] = ..., time: _Optional[int] = ..., data: _Optional[str] = ..., feed_id: _Optional[str] = ...) -> None: ...

class FeedNameOperation(_message.Message):
    __slots__ = ("id", "action", "time", "data")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    id: str
    action: str
    time: int
    data: str
    def __init__(self, id: _Optional[str] = ..., action: _Optional[str] = ..., time: _Optional[int] = ..., data: _Optional[str] = ...) -> None: ...
