import { Button } from "@mantine/core";
import { Component, type ReactNode } from "react";
import { Empty, Page } from "../common/page.tsx";

/** Without it, a page whose script is gone, as after an upgrade, would blank the whole console. */
export class PageBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    const reload = <Button onClick={() => window.location.reload()}>Reload</Button>;
    return (
      <Page title="This page cannot be shown">
        <Empty title="Toolyard may have been stopped or upgraded" actions={reload}>
          {this.state.error.message}
        </Empty>
      </Page>
    );
  }
}
