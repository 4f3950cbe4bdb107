// The part of https://standardschema.dev that is used, so that the package needs no dependency.

/** A schema that parses a value into an `Output`. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => Result<Output> | Promise<Result<Output>>;
    readonly types?: { readonly output: Output } | undefined;
  };
}

/** A schema that can describe its input as a JSON Schema. */
export interface StandardJsonSchema {
  readonly '~standard': {
    readonly jsonSchema: {
      readonly input: (options: {
        target: 'draft-2020-12';
        libraryOptions?: Record<string, unknown>;
      }) => object;
    };
  };
}

/** A JSON Schema, or a Standard Schema that can give one. */
export type Describable<Schema> = Schema &
  (Schema extends StandardSchema ? StandardJsonSchema : object);

/** What a Standard Schema makes of its input, or `Otherwise` for a JSON Schema. */
export type Parsed<Schema, Otherwise> = Schema extends StandardSchema
  ? NonNullable<Schema['~standard']['types']>['output']
  : Otherwise;

type Result<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}
