"""A typical typed tool, which templates that hold Pydantic rehearse with."""

from pydantic import BaseModel, Field  # type: ignore[import-not-found]


class Input(BaseModel):  # type: ignore[misc]
    name: str = Field(description="What is counted")
    count: int = Field(1, ge=0)
    size: float = Field(ge=0, le=100)
    tags: list[str] = Field(default_factory=list)


class Output(BaseModel):  # type: ignore[misc]
    total: float
    note: str | None = None


def handler(input: Input) -> Output:
    return Output(total=round(input.count * input.size, 2), note=input.model_dump_json())
