import type { Class, FunctionPrototype, Program, PropertyPrototype, Type } from "assemblyscript";

const TYPED_ARRAY_NAMES: Record<string, string> = {
  f64: "Float64Array",
  f32: "Float32Array",
  i64: "BigInt64Array",
  i32: "Int32Array",
  u32: "Uint32Array",
  i16: "Int16Array",
  u16: "Uint16Array",
  i8: "Int8Array",
  u8: "Uint8Array",
};

/** Generates TypeScript declarations for a compiled kernel's exported functions and their struct parameters. */
export function generateBindings(program: Program): string {
  const structDeclarations = new Map<string, string>();

  function formatType(type: Type): string {
    const classType = type.getClass();
    if (!classType) return { void: "void", bool: "boolean" }[type.toString()] ?? "number";
    if (classType.prototype.name === "Span") {
      const arrayName = TYPED_ARRAY_NAMES[String(classType.typeArguments?.[0])];
      return arrayName ? `${arrayName}<SharedArrayBuffer>` : "ArrayBufferView<SharedArrayBuffer>";
    }
    if (!structDeclarations.has(classType.name)) registerStruct(classType);
    return `Struct<${classType.name}>`;
  }

  function registerStruct(struct: Class): void {
    structDeclarations.set(struct.name, "");
    const fields = [...(struct.members?.values() ?? [])].flatMap((member) => {
      const property = (member as PropertyPrototype).instance;
      return property?.isField ? [property] : [];
    });
    const fieldDeclarations = fields.map((field) => `  ${field.name}: ${formatType(field.type)};`);
    const fieldDescriptors = fields.map((field) => {
      const storageType = field.type.getClass() ? "u32" : field.type.toString();
      if (!["f64", "i32", "u32", "bool"].includes(storageType)) {
        throw new Error(
          `${struct.name}.${field.name} must be f64, i32, u32, bool, a Span or a struct; got ${storageType}.`,
        );
      }
      return `${storageType[0]}${field.name}`;
    });

    structDeclarations.set(
      struct.name,
      `export interface ${struct.name} {\n${fieldDeclarations.join("\n")}\n}\n` +
        `export const ${struct.name}: Layout<${struct.name}> = { fields: "${fieldDescriptors.join(" ")}" };`,
    );
  }

  const entry = [...program.filesByName.values()].find((file) => /\/kernel\/index$/.test(file.internalName));
  const functions = [...(entry?.exports ?? [])].map(([name, element]) => {
    const [instance] = (element as FunctionPrototype).instances?.values() ?? [];
    if (!instance) throw new Error(`A kernel's index.ts must export only non-generic functions; got ${name}.`);
    const { parameterTypes, returnType } = instance.signature;
    const parameters = parameterTypes.map((type, index) => `${instance.getParameterName(index)}: ${formatType(type)}`);
    // WebAssembly returns a bool as 0 or 1.
    return `  ${name}(${parameters.join(", ")}): ${formatType(returnType).replace("boolean", "number")};`;
  });
  return `${[...structDeclarations.values()].join("\n")}\nexport interface Functions {\n${functions.join("\n")}\n}`;
}
