import { method } from "../contract.ts";

export const health = {
  name: "toolyard.registry.v1.HealthService",
  methods: {
    /** Succeeds when the registry can reach its database. */
    Ping: method({}, {}),
  },
};
