/** What a new typed tool starts from. The command line loads this file alone, since the rest is slow to load. */
export const TYPED_STARTER = `from pydantic import BaseModel, Field


class Input(BaseModel):
    name: str = Field(description="Who to greet")


class Output(BaseModel):
    greeting: str


def handler(input: Input) -> Output:
    return Output(greeting=f"Hello, {input.name}")
`;
