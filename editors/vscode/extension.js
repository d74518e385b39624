// Starts `dsvm lsp`, which does all the work.

import { commands, window, workspace } from 'vscode';
import { LanguageClient } from 'vscode-languageclient/node';

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
async function start() {
  await deactivate();
  const command = workspace.getConfiguration('dsvm').get('command', 'dsvm');
  const documentSelector = ['dscript', 'dsf'].map((language) => ({ scheme: 'file', language }));
  client = new LanguageClient('dsvm', { command, args: ['lsp'] }, { documentSelector });
  try {
    await client.start();
  } catch {
    window.showErrorMessage(`Cannot run "${command} lsp". Install dsvm, or set dsvm.command.`);
  }
}

/**
 * @param {import('vscode').ExtensionContext} context
 * @returns {Promise<void>}
 */
export async function activate(context) {
  context.subscriptions.push(
    commands.registerCommand('dsvm.restart', start),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('dsvm.command') && start()),
  );
  await start();
}

/** @returns {Promise<void>} */
export async function deactivate() {
  if (client?.isRunning()) await client.stop();
}
