// SPDX-License-Identifier: MIT
/* Routines that an old program declares by itself, or not at all. It ends with status 42. */
void start_pes(int npes);
int _my_pe(void);
int my_pe(void);
int num_pes(void);
void globalexit(int status);
double shmemx_wtime(void);

int main(void)
{
	start_pes(0);
	globalexit(my_pe() == _my_pe() && num_pes() == 2 && shmemx_wtime() > 0 ? 42 : 2);
	return 2;
}
