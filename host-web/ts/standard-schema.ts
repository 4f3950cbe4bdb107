// The part of https://standardschema.dev that is used, so that the package needs no dependency.

/** A schema that parses a value into an `Output`. */
export interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string;
    readonly validate: (value: unknown) => Parsed<Output> | Promise<Parsed<Output>>;
    readonly types?: { readonly output: Output } | undefined;
  };
}

/** A schema that can describe its input as a JSON Schema. */
export interface StandardJsonSchema {
  readonly '~standard': {
    readonly jsonSchema: { readonly input: (options: { target: 'draft-2020-12' }) => object };
  };
}

/** What a schema's `validate` makes of its input. */
export type OutputOf<Schema extends StandardSchema> = NonNullable<
  Schema['~standard']['types']
>['output'];

type Parsed<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}
